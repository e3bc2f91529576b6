"""A branch of the tree as a table."""

from nwd_gateway.core.pagination import Page
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.items.item_table import ItemPage, ItemTable, build_item_table
from nwd_host.contract.bulk_reads import NodeFlag


def build_outline_table(items: Items) -> ItemTable:
    """Return the standard columns of `items`, with the depth of each and whether it has children."""
    table, tree = build_item_table(items), items.index.tree
    depths = tree.depths[items.positions].tolist()
    has_children = tree.has_flag(NodeFlag.HAS_CHILDREN, items.positions).tolist()
    rows = [(*row, *tree_cells) for row, *tree_cells in zip(table.rows, depths, has_children, strict=True)]
    return ItemTable([*table.columns, "depth", "has_children"], rows, table.units)


def list_branch(model: Model, branch: Items, page: Page) -> ItemPage:
    """Return `page` of the outline table of `branch`."""
    table = build_outline_table(branch.take(page.get_slice(branch.total)))
    return ItemPage(table=page.build_table(table.columns, table.rows, branch.total), handle=model.create_handle(branch))
