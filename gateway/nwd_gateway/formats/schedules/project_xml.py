"""Microsoft Project XML as a table, so that one reader serves every kind of schedule file."""

from nwd_gateway.formats.tables.cell_types import Cell
from nwd_gateway.formats.tables.reader import Row, Table
from nwd_gateway.formats.xml_files import Node, get_local_name
from nwd_host.common.errors import NwdError

_FIELDS = ("UID", "WBS", "Name", "OutlineLevel", "Active", "Start", "Finish", "ActualStart", "ActualFinish")


def read_project_xml(root: Node, file_name: str) -> Table:
    """Return the tasks below `root`, the root element of `file_name`.

    A custom field is a column under both its field name (Text1) and its alias.
    """
    if root.find("{*}Tasks") is None:
        hint = "Export it as XML from Microsoft Project or Primavera P6."
        raise NwdError("INVALID_FILE", f"{file_name} is neither Microsoft Project XML nor Primavera P6 XML.", hint)
    custom_fields = {
        field.findtext("{*}FieldID"): [name for tag in ("{*}FieldName", "{*}Alias") if (name := field.findtext(tag))]
        for field in root.iterfind("{*}ExtendedAttributes/{*}ExtendedAttribute")
    }
    headings = list(
        dict.fromkeys([*_FIELDS, "PercentComplete", *(name for names in custom_fields.values() for name in names)])
    )
    table = Table(file_name, headings, [])
    for task in root.iterfind("{*}Tasks/{*}Task"):
        values = {get_local_name(child): (child.text or "").strip() for child in task}
        # Skip blank rows and the project summary task.
        if values.get("IsNull") == "1" or values.get("UID") == "0":
            continue
        cells: dict[str, Cell] = {
            name: (field.findtext("{*}Value") or "").strip()
            for field in task.iterfind("{*}ExtendedAttribute")
            for name in custom_fields.get(field.findtext("{*}FieldID"), ())
        }
        cells |= {name: values.get(name) for name in _FIELDS} | {
            "PercentComplete": f"{values.get('PercentComplete') or 0}%"
        }
        table.rows.append(Row(task.sourceline or 0, [cells.get(name) or None for name in headings]))
    return table
