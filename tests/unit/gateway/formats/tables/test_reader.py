"""Tables in the formats that spreadsheet programs and users produce."""

from datetime import datetime

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nwd_gateway.core.results import build_reply
from nwd_gateway.formats.tables.cell_types import MERGED_CELL, Percentage, UnreadableCell
from nwd_gateway.formats.tables.cells import parse_numbers
from nwd_gateway.formats.tables.dates import parse_dates
from nwd_gateway.formats.tables.reader import get_displayed_text, read_tables
from nwd_gateway.formats.tables.writer import write_csv, write_xlsx
from nwd_host.common.errors import NwdError

CANONICAL_CSV = 'Name,Fire rating\nTür 1,EI30\n"Café; bar, left",\n'
ROWS = [["Tür 1", "EI30"], ["Café; bar, left", None]]


def read_rows(path):
    (table,) = read_tables(path, ["name"], ["fire rating"]).tables
    return [list(pair) for pair in zip(table.get_column("name"), table.get_column("fire_rating"), strict=True)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CANONICAL_CSV,
        CANONICAL_CSV.replace("\n", "\r\n"),
        "Doors, week 12\n\n" + CANONICAL_CSV + ",\n\n",
        'sep=;\nNAME; FIRE RATING;\nTür 1;EI30;\n;;\n"Café; bar, left";;\n',
        "Fire Rating\tname\nEI30\tTür 1\n\tCafé; bar, left\n",
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    (path := tmp_path / "doors.csv").write_bytes(text.encode(encoding))
    assert read_rows(path) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@given(text=st.text(st.characters(categories=["L", "N", "S"]), min_size=1).map("x{}".format))
@example(text="x𤬻¢")
def test_unicode_is_never_detected_as_a_code_page(tmp_path_factory, encoding, text):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    path.write_text(f'Name,Fire rating\n"{text}",EI30\n', encoding=encoding)
    assert read_rows(path) == [[text, "EI30"]]


def test_one_non_ascii_word_among_ascii_rows_is_decoded(tmp_path):
    (path := tmp_path / "doors.csv").write_text("Name,Fire rating\nDoor,防火\n", encoding="utf-8")
    assert read_rows(path) == [["Door", "防火"]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "Title\nA,B\n1,2\n", "no header row"),
        ("a.csv", "Name,Fire rating\nDoor 1, left,EI30\n", "Line 2"),
        ("a.csv", 'Name,Fire rating\n"Door 1,EI30\nDoor 2,EI60\n', "quotation mark"),
        ("a.csv", 'Name,Fire rating\n"a\nb",x\nA,"6 inch\nB,8" pipe\n', "Line 4.*quotation mark"),
        ("a.csv", 'Name,Fire rating\nA,"6 inch\nB,"8 inch"\n', "Line 2.*quotation mark"),
        ("a.csv", 'Name,Fire rating\nA,6"\nB,"8 inch\n', "Line 3.*quotation mark"),
        ("a.csv", "Name,NAME,Fire rating\n1,2,3\n", "two columns"),
        ("a.xlsx", "Name,Fire rating\n", "another format"),
    ],
)
def test_a_malformed_table_is_rejected_with_its_cause(tmp_path, name, content, cause):
    (path := tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(NwdError, match=cause):
        read_rows(path)


@given(
    st.lists(
        st.sampled_from([*"=+-@'\"{}<r>/,;\n\r\x01 aЖ1", "#N/A", "#NV", "#¡VALOR!", "###", "Err:502", "_x000D_"]),
        min_size=1,
    )
    .map("".join)
    .map(str.strip)
    .filter(bool)
)
def test_any_text_survives_a_round_trip(tmp_path_factory, text):
    directory = tmp_path_factory.mktemp("table")
    write_csv(directory / "a.csv", ["Name", "Fire rating"], [[text, "x"]])
    write_xlsx(directory / "a.xlsx", "Doors", ["Name", "Fire rating"], [[text, "x"]])
    assert read_rows(directory / "a.csv") == read_rows(directory / "a.xlsx") == [[text, "x"]]


def parse_date_cells(*cells, order=None):
    return parse_dates(cells, range(2, len(cells) + 2), "plan.csv", order)


def test_one_date_determines_day_and_month_for_the_column():
    february = datetime(2027, 2, 1)
    assert parse_date_cells("01/02/2027", "13/02/2027")[0] == parse_date_cells("2/1/27", "2/13/27")[0] == february
    assert parse_date_cells("1.2.2027", "2027-02-01", "1 Feb 2027", "February 1, 2027", 46419) == [february] * 5
    assert parse_date_cells("Mon 01-02-27 08:30", None, order="dmy") == [datetime(2027, 2, 1, 8, 30), None]


@pytest.mark.parametrize(
    "text",
    ["01/02/2027", "4 1 2027", "27-01-05", "27/01/05", "270105", "27-Jan-05", "27 Jan 05 8:00", "Mon 4-1-27 8:00"],
)
def test_an_ambiguous_date_names_date_order(text):
    with pytest.raises(NwdError, match=r"Line 2.*date_order"):
        parse_date_cells(text)


@pytest.mark.parametrize(
    ("cells", "order", "expected"),
    [
        (["27-01-05"], "ymd", datetime(2027, 1, 5)),
        (["27-01-05", "27-01-25"], None, datetime(2027, 1, 5)),
        (["05/01/27", "25/01/27"], None, datetime(2027, 1, 5)),
        (["4 1 2027"], "dmy", datetime(2027, 1, 4)),
        (["4 1 2027", "14 1 2027"], None, datetime(2027, 1, 4)),
        (["1/5/2027 2:30 PM"], "mdy", datetime(2027, 1, 5, 14, 30)),
        (["2027/1/5"], "dmy", datetime(2027, 1, 5)),
        (["2027年1月5日"], None, datetime(2027, 1, 5)),
        (["2027. 01. 05."], None, datetime(2027, 1, 5)),
        ([20270105], None, datetime(2027, 1, 5)),
        (["2027-01-05T08:00:00+01:00"], None, datetime(2027, 1, 5, 8)),
        (["14-Jan-27"], None, datetime(2027, 1, 14)),
        (["14-Jan-27", "22-Feb-27"], "mdy", datetime(2027, 1, 14)),
        (["14-Jan-24", "15-Jan-31", "2/13/27"], None, datetime(2024, 1, 14)),
        (["27-Jan-05"], "ymd", datetime(2027, 1, 5)),
        (["27-Jan-05"], "dmy", datetime(2005, 1, 27)),
        (["27-Jan-05", "27-Jan-25"], None, datetime(2027, 1, 5)),
        (["27-Jan-05", "5-Feb-05"], None, datetime(2005, 1, 27)),
        (["05-Jan-27 08:00"], None, datetime(2027, 1, 5, 8)),
    ],
)
def test_date_formats(cells, order, expected):
    assert parse_date_cells(*cells, order=order)[0] == expected


def test_dates_that_contradict_each_other_or_date_order_are_rejected():
    with pytest.raises(NwdError, match="mixes"):
        parse_date_cells("13/1/2027", "1/13/2027")
    with pytest.raises(NwdError, match="order mdy"):
        parse_date_cells("13/1/2027", order="mdy")


@pytest.mark.parametrize("cell", ["March", "ASAP", "31/02/2027", "8:00 01/02/2027", "01022027", "week 12", 12, True])
def test_a_cell_without_a_complete_date_is_unreadable(cell):
    assert isinstance(parse_date_cells(cell)[0], UnreadableCell)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1251", "Дверь противопожарная"),
        ("cp1250", "Dveře požární příčka"),
        ("gbk", "一层墙体施工 屋面工程"),
        ("cp932", "防火扉の設置"),
        ("cp1252", "Größe 12 m²"),
        *(("cp1252", name) for name in ("Pipe Ø110", "Ø 50", "DN50 ø60", "2xØ12", "100×200", "5 kg/m³", "Tür Ø50")),
        *(("cp1251", name) for name in ("Стена", "Пол", "Ось А")),
        *(("cp1250", name) for name in ("Słup", "Dveře", "Płyta")),
        *(("gbk", name) for name in ("门", "墙体", "风管 200")),
    ],
)
def test_a_code_page_is_detected_and_reported(tmp_path, encoding, name):
    ascii_rows = "3iHy1LOhfAtfLt80$LZBqn,EI60\n" * 10_000
    (path := tmp_path / "doors.csv").write_text(f"Name,Fire rating\n{ascii_rows}{name},EI30\n", encoding=encoding)
    assert read_rows(path)[-1] == [name, "EI30"]
    assert name.encode(read_tables(path, ["Name"]).describe_source().encoding) == name.encode(encoding)


def test_the_encoding_argument_overrides_detection(tmp_path):
    (path := tmp_path / "doors.csv").write_text("Name\n门\n", encoding="gbk")
    assert read_tables(path, ["Name"], encoding="gbk").tables[0].get_column("Name") == ["门"]
    for encoding, cause in (("utf-8", "not valid utf-8"), ("zip", "not a known text encoding")):
        with pytest.raises(NwdError, match=cause):
            read_tables(path, ["Name"], encoding=encoding)


def test_a_workbook_distinguishes_merged_unreadable_and_empty_cells(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Name", "A", "B"], ["x", "Ana", "=1+1"], ["y", None, "#REF!"], ["z", None, 0.5], ["band"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.active.merge_cells("A5:C5")
    book.active["C4"].number_format = "0%"
    hidden = book.create_sheet("Old")
    hidden.append(["Name"])
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    file = read_tables(tmp_path / "a.xlsx", ["Name"])
    (table,) = file.tables
    assert table.get_column("A") == ["Ana", "Ana", None, MERGED_CELL]
    formula, error, percentage, _ = table.get_column("B")
    assert ("no saved result" in formula.reason, "#REF!" in error.reason, type(percentage)) == (True, True, Percentage)
    assert build_reply(file.describe_source()) == {"hidden_sheets_skipped": ["Old"]}


@pytest.mark.parametrize(
    "text", ["#NV", "#WERT!", "#BEZUG!", "#VALEUR!", "#####", "#¿NOMBRE?", "#¡DIV/0!", "#ЗНАЧ!", "#Н/Д", "#ÜBERLAUF!"]
)
def test_a_localized_formula_error_is_unreadable_unless_exported_as_text(tmp_path, text):
    (path := tmp_path / "a.csv").write_text(f"Name;Fire rating\nDoor;{text}\n", encoding="utf-8")
    assert isinstance(read_rows(path)[0][1], UnreadableCell)
    write_csv(path, ["Name", "Fire rating"], [["Door", text]])
    assert read_rows(path) == [["Door", text]]


@pytest.mark.parametrize("text", ["#4", "#FF0000", "#A", "#TBD", "#4 bar?", "#Why?", '6" pipe', '6" x 8"'])
def test_an_unquoted_number_sign_or_inch_mark_is_text(tmp_path, text):
    (path := tmp_path / "a.csv").write_text(f'Name,Fire rating\nA,{text}\n"B\nC" ,{text}\n', encoding="utf-8")
    assert read_rows(path) == [["A", text], ["B\nC", text]]


def test_a_formatted_number_has_its_displayed_text(tmp_path):
    cases = [
        *(
            (7, "000", "007"),
            (1.1, "0.00", "1.10"),
            (-7, "000", "-007"),
            (1.005, "0.00", "1.01"),
            (12345, "000", "12345"),
        ),
        *((1234, "00-000", "01-234"), (60, '"EI"0', "EI60"), (0.5, "0%", "50%"), (1.5, '0.0## "m"', "1.5 m")),
        *((1234.5, "#,##0.00_);[Red](#,##0.00)", "1,234.50"), (-2, "0;(0)", "(2)"), (1.1, "General", "1.1")),
        *((1.5, "# ?/?", "1.5"), (1200, "0.0E+00", "1200"), (7, "@", "7")),
    ]
    book = openpyxl.Workbook()
    book.active.append(["Name"])
    for row_number, (number, number_format, _) in enumerate(cases, 2):
        book.active.cell(row_number, 1, number).number_format = number_format
    book.save(tmp_path / "a.xlsx")
    cells = read_tables(tmp_path / "a.xlsx", ["Name"]).tables[0].get_column("Name")
    assert [(cell, get_displayed_text(cell)) for cell in cells] == [(number, text) for number, _, text in cases]


def test_a_csv_export_quotes_text_that_holds_another_list_separator(tmp_path):
    write_csv(tmp_path / "a.csv", ["Name", "Count"], [["a;=1+1;b", -2]])
    assert (tmp_path / "a.csv").read_text("utf-8-sig").splitlines()[1] == '"a;=1+1;b",-2'


def test_the_column_determines_the_decimal_mark():
    def parse_column(*cells):
        return parse_numbers(cells, range(len(cells)), "plan.csv")

    assert (
        parse_column("1.234,5", "1,250", "7", "n/a")
        == parse_column("1,234.5", "1.250", 7, None)
        == [1234.5, 1.25, 7, None]
    )
    with pytest.raises(NwdError, match="thousands or decimals"):
        parse_column("1,234")
    assert parse_column("6'2", "1, 2", "1'250", "1 250") == [None, None, 1250, 1250]
