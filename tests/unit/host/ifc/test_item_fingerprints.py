"""Finding an item again among those that share its GlobalId."""

import pytest

from nwd_host.ifc.reference_migration import migrate_item_references
from tests.support.ifc_text import make_guid, open_ifc

SHARED_GUID = make_guid(99)


def open_columns(directory, *columns):
    """Open a file with a column for each (name, x of its placement, x of its shape), all with one GlobalId."""
    body = []
    for index, (name, placement_x, shape_x) in enumerate(columns):
        base = 100 + 10 * index
        body.append(f"""
            #{base}=IFCCOLUMN('{SHARED_GUID}',$,'{name}',$,$,#{base + 1},#{base + 4},$,$);
            #{base + 1}=IFCLOCALPLACEMENT($,#{base + 2});#{base + 2}=IFCAXIS2PLACEMENT3D(#{base + 3},$,$);
            #{base + 3}=IFCCARTESIANPOINT(({placement_x}.,0.,0.));
            #{base + 4}=IFCPRODUCTDEFINITIONSHAPE($,$,(#{base + 5}));
            #{base + 5}=IFCSHAPEREPRESENTATION($,'Body','Point',(#{base + 6}));
            #{base + 6}=IFCCARTESIANPOINT(({shape_x}.,0.,0.));""")
    return open_ifc(directory, *body)


@pytest.mark.parametrize(
    ("before", "after", "expected_index"),
    [
        pytest.param([("A", 0, 0), ("B", 0, 0)], [("B", 0, 0), ("A", 0, 0)], 1, id="swapped, other names"),
        pytest.param([("A", 0, 0), ("A", 5, 0)], [("A", 5, 0), ("A", 0, 0)], 1, id="swapped, other placements"),
        pytest.param([("A", 0, 0), ("A", 0, 5)], [("A", 0, 5), ("A", 0, 0)], 1, id="swapped, other shapes"),
        pytest.param([("A", 0, 0), ("B", 5, 0)], [("B", 5, 0), ("A", 9, 0)], 1, id="moved"),
        pytest.param([("A", 0, 0), ("B", 5, 0)], [("B", 5, 0), ("C", 0, 0)], 1, id="renamed"),
        pytest.param([("A", 0, 0), ("B", 5, 0)], [("A", 0, 0)], 0, id="the other deleted"),
        pytest.param([("A", 0, 0), ("A", 5, 0)], [("A", 5, 0)], None, id="deleted"),
        pytest.param([("A", 0, 0), ("A", 5, 0)], [("A", 5, 0), ("A", 9, 0)], None, id="moved, same names"),
        pytest.param([("A", 0, 0)], [("B", 5, 0), ("A", 0, 0)], None, id="newly shared"),
        pytest.param([("A", 0, 0)], [("B", 5, 5)], 0, id="never shared"),
        pytest.param([("A", 0, 0), ("A", 0, 0)], [("A", 0, 0), ("A", 0, 0)], 0, id="identical"),
    ],
)
def test_reference_finds_its_item_or_none(tmp_path, before, after, expected_index):
    model = open_columns(tmp_path, *before)
    fingerprint = model.fingerprints.get_fingerprint(model.tree.by_entity_id[100])
    model = open_columns(tmp_path, *after)
    expected = None if expected_index is None else model.tree.by_entity_id[100 + 10 * expected_index]
    assert model.fingerprints.find_position(SHARED_GUID, fingerprint) == expected


def test_version_1_indices_become_fingerprints(tmp_path):
    model = open_columns(tmp_path, ("A", 0, 0), ("B", 5, 0))
    references = [
        [model.id, SHARED_GUID, 0],
        [model.id, SHARED_GUID, 1],
        [model.id, make_guid(10), 0],
        [model.id, "", 0],
    ]
    migrate_item_references({"sets": {"entries": [{"items": references}]}}, [model])
    swapped = open_columns(tmp_path, ("B", 5, 0), ("A", 0, 0))
    entities = [swapped.tree.entities[swapped.fingerprints.find_position(*reference[1:])] for reference in references]
    assert [entity and entity.Name for entity in entities] == ["A", "B", "Wall", None]
