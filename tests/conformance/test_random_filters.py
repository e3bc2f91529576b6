"""Random filters agree with a naive evaluator: on both hosts, with Navisworks' own search narrowing and without."""

import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nwd_gateway.cli.demo.ifc_writer import IfcWriter
from nwd_gateway.model.index.element_search import NATIVE_SEARCH_THRESHOLD
from nwd_host.contract.bulk_reads import TypedValue
from tests.support import reference_filters

NAMES = ["Mark", "Größe", "Код"]


@pytest.fixture(scope="module")
def edge_case_model(tmp_path_factory):
    """A model large enough to be searched natively, where some parts match below a match; and its values."""
    generator, values = random.Random(1), {}
    model = IfcWriter("awkward", millimeters=False, guid_seed="test")
    parent = storey = model.add_storey("Ground", 0)
    for index in range(NATIVE_SEARCH_THRESHOLD + 500):
        item = model.add_product("IfcMember", f"Item {index}", parent if index % 3 else storey, None)
        parent = item
        pool = [*reference_filters.TEXTS, *reference_filters.NUMBERS, True, False]
        properties = {name: generator.choice(pool) for name in NAMES if generator.random() < 0.08}
        # A property that few items have is read outright, so one is on nearly all.
        if index % 50:
            properties.setdefault("Mark", "~")
        if properties:
            model.add_properties(item, "Notes", properties)
        values[item.Name] = {
            name: value
            if isinstance(value, str)
            else TypedValue("boolean" if isinstance(value, bool) else "number", value)
            for name, value in properties.items()
        }
    return model.write(tmp_path_factory.mktemp("awkward") / "awkward.ifc"), values


filters = st.lists(
    st.builds(
        lambda item_filter, name: item_filter | {"category": "notes", "property": name},
        reference_filters.filter_arguments,
        st.sampled_from(NAMES),
    ),
    min_size=1,
    max_size=3,
)


@pytest.mark.parametrize("cached", ["nothing", "names", "values"])
def test_the_engine_agrees_with_a_naive_evaluator(host, edge_case_model, cached):
    """The cached data decides how Navisworks is searched: for a text anywhere, for it by name, or not at all."""
    path, values = edge_case_model
    agent, narrowed_flags = host.open(path), []
    members = agent.call("find_items", filters={"value": "Item "})["handle"]
    if cached == "values":
        agent.call("summarize_items", group_by=[f"notes::{name}" for name in NAMES])

    @settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    @given(filters, st.sampled_from(["all", "any"]))
    def assert_agreement(item_filters, match):
        if cached != "values" and host.kind == "navisworks":
            host.standin.run_command(
                "edit_property", name="Item 0", tab="Other", property="Edit", value=str(len(narrowed_flags))
            )
        if cached == "names":
            agent.call("find_items", filters={"property": "IFC::GlobalId", "operator": "gt", "value": 0})
        reply = agent.call("find_items", filters=item_filters, match=match, scope=members, max_items=len(values))
        combine = {"all": all, "any": any}[match]
        assert [row[1] for row in reply["rows"]] == [
            name
            for name, properties in values.items()
            if combine(
                reference_filters.evaluate_filter(item_filter, properties.get(item_filter["property"]))
                for item_filter in item_filters
            )
        ]
        narrowed_flags.append(any(counts.get("narrowed_by_search") for counts in reply["properties"].values()))

    assert_agreement()
    assert any(narrowed_flags) == (host.kind == "navisworks" and cached != "values")
