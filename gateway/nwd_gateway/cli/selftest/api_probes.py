"""Checks of Navisworks behavior that is undocumented, and that only a real Navisworks can confirm."""

import psutil

from nwd_gateway.cli.demo.building import BAY_SIZE_M, write_building
from nwd_gateway.cli.selftest.check_context import (
    BAY_COUNT,
    STOREY_COUNT,
    Check,
    CheckContext,
    Mismatch,
    NotApplicable,
    build_type_filters,
    expect_equal,
)

_COLUMN_HEIGHT_M = 3.25
_EXIT_TIMEOUT_S = 60

_LIST_PYTHON_ADD_INS = """
import re
names = [assembly.GetName().Name for assembly in System.AppDomain.CurrentDomain.GetAssemblies()]
sorted({name for name in names if re.search("ironpython|pynavis|pynet", name, re.I)})
"""
_CAST_COM_NODE = """
from Autodesk.Navisworks.Api.ComApi import ComApiBridge
from Autodesk.Navisworks.Api.Interop.ComApi import InwGUIPropertyNode2
node = ComApiBridge.State.GetGUIPropertyNode(ComApiBridge.ToInwOaPath(items[0]), True)
InwGUIPropertyNode2(node).GUIAttributes().GetEnumerator().MoveNext()
"""
_READ_RIBBON = """
registered = any(record.Id == "NwdMcp.Ribbon.NWDM" for record in Application.Plugins.PluginRecords)
[System.Globalization.CultureInfo.CurrentUICulture.Name, registered]
"""
_CLOSE_WINDOW = """
import ctypes, sys
from System.Windows.Forms import Control
window = Application.Gui.MainWindow.Handle
if sys.platform == "win32":
    ctypes.WinDLL("user32").PostMessageW(ctypes.c_void_p(window.ToInt64()), 0x0010, None, None)
else:
    Control.FromHandle(window).BeginInvoke(System.Action(Control.FromHandle(window).Close))
None
"""


def check_units_in_a_mixed_federation(context: CheckContext) -> None:
    """Check that lengths are in metres, with the structure in millimetres and the services in metres."""
    for ifc_class, expected_m, axis in (("IfcColumn", _COLUMN_HEIGHT_M, "z"), ("IfcDuctSegment", BAY_SIZE_M, "x")):
        [[length]] = context.call("summarize_items", filters=build_type_filters(ifc_class), measures="max:*::Length")[
            "rows"
        ]
        expect_equal(f"the Length of an {ifc_class} in metres", round(length, 3), expected_m)
        sql = f"SELECT max(max_{axis} - min_{axis}) FROM items WHERE is_element AND type = '{ifc_class}'"
        [[extent]] = context.call("query", sql=sql)["rows"]
        expect_equal(f"the extent of an {ifc_class} in metres", round(extent, 3), expected_m)


def check_other_python_add_ins(context: CheckContext) -> str:
    """Report the other Python add-ins that are loaded beside ours."""
    context.require_navisworks()
    if loaded := context.run_script(_LIST_PYTHON_ADD_INS):
        return f"Python runs beside {', '.join(loaded)}."
    raise NotApplicable("None is loaded. To check one, use it once and run the self-test again.")


def check_com_casts_in_python(context: CheckContext) -> None:
    """Check that a script can cast a COM node and read its tabs."""
    context.require_navisworks()
    expect_equal(
        "a tab is seen through COM", context.run_script(_CAST_COM_NODE, context.find_by_type("IfcDoor")["handle"]), True
    )


def check_ribbon(context: CheckContext) -> str:
    """Check that the ribbon's plug-in is registered, and report the UI language."""
    context.require_navisworks()
    language, registered = context.run_script(_READ_RIBBON)
    expect_equal("the ribbon's plug-in is registered", registered, True)
    return f"Registered, with the language {language or 'unset'}. Please see that the tab has four named buttons."


def check_ids_after_a_refresh(context: CheckContext) -> str:
    """Check that old ids are refused after a refresh, and report whether index paths are stable."""
    before = context.fetch_rows("find_items", filters=build_type_filters("IfcDuctSegment"))[-1]
    path = context.in_navisworks and context.run_script("list(doc.Models.CreateIndexPath(items[0]))", before["id"])
    reissued = write_building(context.directory / "reissued", BAY_COUNT, STOREY_COUNT, reissued=True)
    context.building.services.write_bytes(reissued.services.read_bytes())
    context.call("update_models", discard_changes=True)
    after = context.fetch_rows("find_items_by_name", name=before["name"], exact=True)[0]
    expect_equal("the refresh brought the new GlobalId", after["guid"] != before["guid"], True)
    expect_equal(
        "an id from before the refresh", context.get_error_code("get_item_properties", item_id=before["id"]), "STALE_ID"
    )
    if not path:
        return "Old ids are refused."
    is_same_path = path == context.run_script("list(doc.Models.CreateIndexPath(items[0]))", after["id"])
    return f"Old ids are refused. The same element has {'the same' if is_same_path else 'another'} index path."


def check_publishing_from_an_nwf(context: CheckContext) -> str:
    """Publish an NWD from an NWF, and report which of the two is open afterwards."""
    context.require_navisworks()
    federation = context.prepare_file("publish.nwf")
    context.call("save_file", path=federation)
    context.call("open_file", path=federation, discard_changes=True)
    saved = context.call("save_file", path=context.prepare_file("published.nwd"))
    expect_equal("the NWD is written", (context.directory / "published.nwd").stat().st_size > 0, True)
    return f"The open document {'became the NWD' if saved['document_is_now_the_nwd'] else 'is still the NWF'}."


def check_exit_with_python_loaded(context: CheckContext) -> None:
    """Close the main window, and check that the process exits."""
    context.require_navisworks()
    process = psutil.Process(context.host["pid"])
    # The reply may be lost with the process.
    if (error_code := context.get_error_code("send_code", code=_CLOSE_WINDOW)) not in (None, "TARGET_LOST"):
        raise Mismatch(f"the request to close the window failed ({error_code})")
    try:
        process.wait(_EXIT_TIMEOUT_S)
    except psutil.TimeoutExpired:
        raise Mismatch(f"Navisworks is still running {_EXIT_TIMEOUT_S} s after its window was closed") from None


CHECKS: list[Check] = [
    *(check_units_in_a_mixed_federation, check_other_python_add_ins, check_com_casts_in_python, check_ribbon),
    *(check_ids_after_a_refresh, check_publishing_from_an_nwf),
]
