"""IFC units, saves and shared GlobalIds, as a client sees them."""

from tests.support.ifc_text import format_property_set, format_rooted, format_single_value, make_guid, write_ifc


def write_fan(path, prefix, power, currency):
    members = (
        format_single_value("Power", f"IFCPOWERMEASURE({power}.)"),
        format_single_value("Cost", "IFCMONETARYMEASURE(10.)"),
        format_single_value("Rating", "IFCLABEL('30 min')"),
        f"IFCPROPERTYBOUNDEDVALUE('Limit',$,IFCPOWERMEASURE({power}.),$,$,$)",
    )
    units = f"#50=IFCSIUNIT(*,.POWERUNIT.,{prefix},.WATT.);#51=IFCMONETARYUNIT('{currency}');"
    return write_ifc(path, units, format_property_set(20, "P", *members), units="#2,#50,#51")


def test_totals_and_filters_use_si_across_models(ifc_host, tmp_path):
    agent = ifc_host.open(
        write_fan(tmp_path / "w.ifc", "$", 2000, "EUR"), write_fan(tmp_path / "kw.ifc", ".KILO.", 2, "USD")
    )

    def count_matches(name, operator, value):
        filters = [{"category": "P", "property": name, "operator": operator, "value": value}]
        return agent.call("find_items", filters=filters)["total"]

    summary = agent.call("summarize_items", measures="sum:P::Power")
    assert (summary["totals"], summary["units"]) == ({"sum:P::Power": 4000}, {"sum:P::Power": "W"})
    assert [count_matches("Power", *test) for test in (("gt", 1000), ("equals", "2 kW"), ("gt", "2.5 kW"))] == [2, 2, 0]
    assert [count_matches("Rating", "gt", value) for value in (60, "1 h", "20 min")] == [0, 0, 2]
    assert count_matches("Limit", "equals", "2 kW") == 2
    walls = agent.fetch_rows("find_items", filters=[{"value": "Wall"}], columns="P::Limit")
    assert [wall["P::Limit"] for wall in walls] == ["≤ 2000"] * 2
    assert "EUR and USD" in agent.expect_error("summarize_items", measures="sum:P::Cost")["message"]


def test_save_keeps_legacy_text_and_entities_outside_the_schema(ifc_host, tmp_path):
    path = write_ifc(tmp_path / "old.ifc", "#900=IFCVENDORDATA('x');", wall_name="Tür 6' hoch", encoding="cp1252")
    original = path.read_bytes().splitlines()
    agent = ifc_host.open(path)
    assert "IFCVENDORDATA" in str(agent.call("get_document_info"))
    agent.call("set_properties", item_ids=agent.find_item_id("Tür 6' hoch"), values={"Review::Status": "Checked"})
    agent.call("save_file", path=str(path), overwrite=True)
    saved = path.read_bytes().splitlines()
    assert saved[:-5] + saved[-2:] == original
    assert saved[-5].startswith(b"#901=IFCPROPERTYSINGLEVALUE('Status'")


def test_set_keeps_its_member_when_items_with_one_global_id_swap_order(ifc_host, tmp_path):
    def write_columns(*names):
        columns = (
            format_rooted(20 + index, "IFCCOLUMN", f"'{name}',$,$,$,$,$,$").replace(
                make_guid(20 + index), make_guid(99)
            )
            for index, name in enumerate(names)
        )
        return write_ifc(tmp_path / "columns.ifc", *columns)

    agent = ifc_host.open(write_columns("First", "Second"))
    agent.call("save_set", name="Mine", item_ids=agent.find_item_id("First"))
    agent.call("save_file", path=str(project := tmp_path / "site.nwdproj"))
    agent.call("close_file")
    write_columns("Second", "First")
    assert [row["name"] for row in ifc_host.open(project).fetch_rows("get_selection_set_items", name="Mine")] == [
        "First"
    ]
