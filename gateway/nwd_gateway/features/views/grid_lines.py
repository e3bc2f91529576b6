"""The grid lines of a document."""

from nwd_gateway.features.views.cameras import build_box
from nwd_gateway.model.index.boxes import compute_union_box
from nwd_gateway.model.index.model import Model
from nwd_host.contract.views import GridLine, ReadGridLines


def read_grid_lines(model: Model) -> list[GridLine]:
    """Return the grid lines of `model`, with their segments in metres. The list is empty without a grid."""
    roots = model.read_branch("", 0)
    box = compute_union_box(roots.index.boxes.read_boxes(roots.positions))
    return [] if box is None else model.call(ReadGridLines(box=build_box(box[:3], box[3:])))
