"""Write a project whose clash results the engine of 0.1.0 measured, for `test_clash_upgrade.py`.

Run it in that release's checkout, whose module names it imports:
`PYTHONPATH=. python record_clashes.py OUTPUT_DIRECTORY`.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from nwd_gateway.demo.ifc_writer import Solid
from recorded_data import SERVICES, WALLS, build_bars
from tests.clash_models import TEST, save_and_run, write_bars
from tests.harness import gateway


def record_project(output_directory):
    walls, services = build_bars(WALLS, Solid), build_bars(SERVICES, Solid)
    with TemporaryDirectory() as temporary:
        home = Path(temporary)
        output_directory.mkdir(parents=True)
        with gateway(home) as agent:
            agent.call("open_file", path=str(write_bars(output_directory / "walls.ifc", walls)))
            agent.call("import_model", path=str(write_bars(output_directory / "services.ifc", services)))
            save_and_run(agent, a="model:walls", b="model:services")
            agent.call("group_clashes", by="element")
            agent.call("update_clashes", test=TEST, status="approved", assignee="Zoë", comment="Sleeved")
            agent.call("run_clash_tests")
            agent.call("save_file", path=str(output_directory / "week.nwdproj"))
            print(*((row["b_name"], row["distance"]) for row in agent.rows("get_clashes")))
            agent.call("update_clashes", test=TEST, comment="Not saved")
            (recovery,) = home.glob("recovery/*/work.nwdrecovery")
            content = recovery.read_bytes().replace(bytes(output_directory), b"/projects/example")
            (output_directory / recovery.name).write_bytes(content)
        shutil.copytree(home / "snapshots", output_directory / "snapshots")
        for lock_path in output_directory.glob("*.lock"):
            lock_path.unlink()


if __name__ == "__main__":
    record_project(Path(sys.argv[1]).resolve())
