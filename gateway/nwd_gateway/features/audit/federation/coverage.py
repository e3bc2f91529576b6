"""The check for elements that no clash test covers."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from nwd_gateway.features.audit.federation.findings import Federation, Finding, summarize_names
from nwd_gateway.features.clash.definitions.sides import SIDE_NAMES, SideResolver
from nwd_gateway.features.clash.results.notes import TestNote, parse_note
from nwd_gateway.model.index.column import Positions
from nwd_gateway.model.index.values import to_text
from nwd_host.contract.bulk_reads import NodeFlag
from nwd_host.contract.clash import ClashTest

_ADVICE = "If they can clash, add them to a set that a test uses, or save a test with nwd_save_clash_test."


def check_coverage(federation: Federation, sides: SideResolver, tests: list[ClashTest]) -> Iterator[Finding]:
    """Yield a finding for each model of `federation` with solid elements that are on no side of any of `tests`."""
    index, tree = federation.index, federation.index.tree
    is_covered = np.zeros(len(tree), np.bool_)
    for test in tests:
        nodes = tree.expand_subtrees(sides.get_positions(test, *SIDE_NAMES))
        if ignored_keys := sides.get_set_keys(parse_note(TestNote, test.note).ignore.sets):
            nodes = np.setdiff1d(nodes, tree.expand_subtrees(tree.get_positions(ignored_keys)))
        is_covered[nodes] = True
    geometry = tree.all_positions[tree.has_flag(NodeFlag.GEOMETRY, tree.all_positions)]
    is_solid, is_tested = (
        tree.to_mask(index.elements.find_distinct_owners(nodes)) for nodes in (geometry, geometry[is_covered[geometry]])
    )
    for model_index in range(len(federation.files)):
        elements = federation.get_elements(model_index)
        solids = elements[is_solid[elements]]
        if len(uncovered := solids[~is_tested[solids]]):
            text = (
                f"No clash test covers {len(uncovered)} of the {len(solids)} elements with geometry"
                f" in {federation.get_model_name(model_index)}: {_describe_types(federation, uncovered)}."
            )
            # Leaving out furniture is a choice; leaving out a whole trade is rarely one.
            yield Finding(
                "warning" if len(uncovered) == len(solids) else "note", "not_covered", text, _ADVICE, uncovered
            )


def _describe_types(federation: Federation, elements: Positions) -> str:
    counts = Counter(federation.index.read_column("type", elements).to_list())
    return summarize_names(f"{count} {to_text(name or 'without a type')}" for name, count in counts.most_common())
