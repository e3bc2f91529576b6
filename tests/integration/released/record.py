"""Write one file of every stored format with the installed nwd-mcp, for `test_stored_files.py`.

Run it in the checkout of 0.1.0, whose module names it imports: `python record.py OUTPUT_DIRECTORY`.
After a release that changes a format, update those names and run it in that release's checkout.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from nwd_gateway.demo.building import write_building
from nwd_gateway.mcp_client import connected, gateway_command
from recorded_data import NEUTRAL_DIRECTORY, QUERIES

CONFIG = {"toast_corner": "bottom_right", "toast_seconds": "30"}
SCHEDULE = """\
ID,Task Name,Outline Level,Start,Finish,% Complete,Labor Cost,Task Type,Set
A1,Frame,1,2027-03-01,2027-03-26,50%,1200.5,Construct,
A2,Türen,2,2027-03-15,2027-03-19,25%,300.25,Construct,Doors
"""


def build_type_filter(ifc_class):
    return [{"property": "type", "operator": "equals", "value": ifc_class}]


def write_project(client, directory):
    building = write_building(directory, bays=1, storeys=2)
    client.call("open_file", path=str(building.structure))
    client.call("import_model", path=str(building.services))
    client.call("save_set", name="Doors", filters=build_type_filter("IfcDoor"))
    ducts = client.call("find_items", filters=build_type_filter("IfcDuctSegment"))["handle"]
    client.call("save_set", name="Trades/Ducts", item_ids=ducts)
    client.call("save_clash_test", name="Prüfung", a="model:structure", b="model:services", ignore=["same_file"])
    client.call("run_clash_tests")
    review = {"assignee": "Zoë", "priority": 2, "due": "2027-03-15", "comment": "Lower it", "status": "reviewed"}
    client.call("update_clashes", level="Level 1", save_rule="First floor", **review)
    client.call("group_clashes", by="level")
    client.call("run_clash_tests")
    client.call("compare_models", save_as="first")
    for name in ("tracker.xlsx", "issues.bcf"):
        client.call("export_clashes", path=str(directory / name), max_pictures=0)
    schedule = directory / "schedule.csv"
    schedule.write_text(SCHEDULE, encoding="utf-8")
    client.call("import_schedule", path=str(schedule))
    schedule.unlink()
    client.call("hide_items", item_ids="set:Doors")
    client.call("set_appearance", item_ids="set:Trades/Ducts", color="red")
    client.call("set_view", level="Level 1", preset="plan")
    client.call("save_viewpoint", name="Plans/Level 1")
    client.call("save_file", path=str(directory / "example.nwdproj"))


def write_baked_tools(client):
    for index in range(3):
        client.call("send_code", code=f"factor = {index + 2}\nfactor * 1.5")
    client.call("accept_bake_suggestion", id=client.rows("list_bake_suggestions")[0]["id"], name="scale")
    for index in range(3):
        client.call("send_code", code=f"offset = {index + 2}\nlen(files) + offset")


def write_install_state(path):
    from nwd_installer.state import Installed, Plugin, Release, _StateFile

    plugin = Plugin(
        year=2025,
        edition="Manage",
        navisworks=Path("C:/Program Files/Autodesk/Navisworks Manage 2025"),
        api_hash="a" * 64,
        runtime="1.0-abc",
        build="2025-abc",
        module="Contents/2025-abc/NwdMcp.dll",
        files={"NwdMcp.dll": "b" * 64},
    )
    installed = Installed(
        current=Release(version="1.0", runtime="1.0-abc", plugins=(plugin,)),
        previous=Release(version="0.9", runtime="0.9-abc"),
    )
    path.parent.mkdir()
    path.write_text(_StateFile(installed=installed).model_dump_json(indent=1), encoding="utf-8")


def record_files(output_directory):
    with TemporaryDirectory() as temporary:
        directory, home = Path(temporary, "project"), Path(temporary, "home")
        with connected(gateway_command((), {"NWD_MCP_HOME": str(home)})) as client:
            write_project(client, directory)
            write_baked_tools(client)
            for name, value in CONFIG.items():
                client.call("set_option", name=name, value=value)
            expected = {tool: client.rows(tool, **arguments) for tool, arguments in QUERIES.items()}
            expected["viewpoint"] = client.call("get_current_viewpoint", name="Plans/Level 1")
            expected["clash_snapshots"] = client.rows("compare_clashes", list_snapshots=True)
            expected["model_snapshots"] = client.rows("compare_models")
            client.call("save_set", name="Unsaved", filters=build_type_filter("IfcBeam"))
            client.call("set_properties", item_ids="set:Trades/Ducts", category="Site", values={"Mark": "Lüftung"})
        for name in ("baked", "recovery", "snapshots"):
            shutil.copytree(home / name, output_directory / "home" / name, ignore=shutil.ignore_patterns("*.lock"))
        shutil.copy(home / "config.json", output_directory / "home")
        shutil.copytree(directory, output_directory / "project", ignore=shutil.ignore_patterns("*.lock"))
        (recovery,) = output_directory.glob("home/recovery/*/work.nwdrecovery")
        recovery.write_bytes(recovery.read_bytes().replace(bytes(directory), NEUTRAL_DIRECTORY.encode()))
    write_install_state(output_directory / "home" / "server" / "state.json")
    text = json.dumps(expected, indent=1, ensure_ascii=False)
    (output_directory / "expected.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    record_files(Path(sys.argv[1]))
