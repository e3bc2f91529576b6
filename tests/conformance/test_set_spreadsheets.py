"""Set spreadsheets go through the shared table reader."""

from tests.conformance.test_sets import list_member_ids


def test_a_localized_csv_with_a_named_encoding(agent, tmp_path):
    (path := tmp_path / "sets.csv").write_text("Name,Value,Case sensitive\n门,door,否\n墙,door,是", "gbk")
    assert agent.call("save_set", path=str(path), encoding="gbk")["encoding"] == "gbk"
    assert list_member_ids(agent, "门") and not list_member_ids(agent, "墙")


def test_an_unreadable_cell_is_refused_rather_than_dropped_from_the_filter(agent, tmp_path):
    (path := tmp_path / "sets.csv").write_text("Name,Value,Scope\nDoors,Door,#REF!", "utf-8")
    assert "Line 2 of sets.csv has the formula error #REF!" in agent.expect_error("save_set", path=str(path))["message"]
