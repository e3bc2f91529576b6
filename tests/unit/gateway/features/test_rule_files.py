"""Geometric rules in spreadsheets as people save them."""

import openpyxl
import pytest

from nwd_gateway.features.audit.geometry_rules.rules import Rule
from nwd_gateway.features.audit.geometry_rules.spreadsheet import read_rule_file
from nwd_host.common.errors import NwdError

CLEAN_CSV = """name,kind,type,property,operator,value,side,min_distance,min_slope,to_type
Doors,free_space,"IfcDoor, Doors",,,,front,0.9,,
Drains,slope,,Name,starts_with,Drain,,,1%,
Trays,distance,IfcCableCarrierSegment,,,,,0.3,,IfcPipeSegment
"""
SAVED_CSV = """Project 12: geometric rules;;
;;
RULE;Check;Type;Property;Operator;Value;Side;Minimum distance (mm);Min. slope [%];To type;Notes
Doors;Free Space;IfcDoor, Doors;;;;In front;900;-;;BEP 4.2

 Drains ;SLOPE;;Name;Starts with;Drain;;;1,0;;
Trays;Distance;IfcCableCarrierSegment;;;;;30 cm;n/a;IfcPipeSegment;
"""


def read_csv_rules(directory, text, encoding="utf-8"):
    (path := directory / "rules.csv").write_text(text, encoding=encoding)
    return read_rule_file(path)


def test_a_saved_file_gives_the_rules_of_a_clean_one(tmp_path):
    clean, saved = read_csv_rules(tmp_path, CLEAN_CSV), read_csv_rules(tmp_path, SAVED_CSV, "utf-16")
    assert saved.rules == clean.rules
    assert saved.unused_headings == ["Notes"]
    doors, drains, trays = clean.rules
    assert (doors.min_distance, doors.filters[0].value) == (0.9, ["IfcDoor", "Doors"])
    assert (drains.min_slope, trays.to_filters[0].value) == (0.01, ["IfcPipeSegment"])


def test_a_workbook_percentage_is_a_slope(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Name", "Kind", "Scope", "Min slope"])
    book.active.append(["Drains", "slope", "set:Drains; set:Gutters", 0.015])
    book.active["D2"].number_format = "0.0%"
    book.save(tmp_path / "rules.xlsx")
    (rule,) = read_rule_file(tmp_path / "rules.xlsx").rules
    assert (rule.min_slope, rule.scope) == (pytest.approx(0.015), ["set:Drains", "set:Gutters"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name,kind\n", "0 rows"),
        ("name,type\nA,IfcDoor\n", "no header row"),
        ("name,kind,type,min height\nA,headroom,IfcSpace,2100\n", "Line 2 .* without a unit"),
        ("name,kind,type,min heigth\nA,headroom,IfcSpace,2\n", "Did you mean 'min_height'"),
        ("name,kind,type,min height\nA,headroom,IfcSpace,#REF!\n", "formula error"),
        ("name,kind,type,min height\nA,height,IfcSpace,2\n", "kind='height'"),
        ("name,kind,type,min slope\nA,slope,Pipes,01:50:00\n", "slope with its unit"),
        ('name,kind,type,min height (mm)\nA,headroom,IfcSpace,"2,100"\n', "ambiguous"),
        ("name;kind;type;min height\nA;headroom;IfcSpace;2.100 mm\n", "ambiguous"),
        ("name,kind,type,propperty,value,min height\nA,headroom,IfcSpace,Zone,1,2\n", "Did you mean 'property'"),
        ("name,kind,type,min height,Min height (m)\nA,headroom,IfcSpace,2,2\n", "two columns"),
    ],
)
def test_an_invalid_file_is_rejected_with_its_cause(tmp_path, text, expected):
    with pytest.raises(NwdError, match=expected):
        read_csv_rules(tmp_path, text)


@pytest.mark.parametrize("text", ["2 %", "1:50", "1 in 50", "1/50", "20 mm/m", "20‰", "1.1458°", "6/25 in/ft"])
def test_slope_notations(text):
    assert Rule(name="A", kind="slope", scope=["selection"], min_slope=text).min_slope == pytest.approx(0.02, abs=1e-5)
