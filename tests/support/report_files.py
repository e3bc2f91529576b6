"""Reading and editing exported files, as their recipients do."""

import zipfile

import openpyxl
from lxml import etree

HEADER_ROW = 4
INJECTION_TEXT = "=1+1 </td><script>document.title='ran'</script> & \"Müller\" ]]>"


def read_tracker_rows(book, sheet):
    """Return each row of `sheet` in `book` as its cells by heading."""
    header, *rows = book[sheet].iter_rows(min_row=HEADER_ROW)
    return [{heading.value: cell for heading, cell in zip(header, row, strict=True)} for row in rows]


def edit_tracker_row(path, sheet, row_index=0, **values):
    """Set `values`, by heading, in row `row_index` of `sheet` in the tracker at `path`, and return the row's key."""
    book = openpyxl.load_workbook(path)
    row = read_tracker_rows(book, sheet)[row_index]
    for heading, value in values.items():
        row[heading].value = value
    book.save(path)
    return row["Key"].value


def read_zip_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edit_markups(path, edit):
    """Call `edit` with the root of each topic's markup in the BCF file at `path`, and save the result."""
    content = read_zip_members(path)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in content.items():
            if name.endswith("markup.bcf"):
                edit(root := etree.fromstring(data))
                data = etree.tostring(root)
            archive.writestr(name, data)
