"""Write model snapshots with the mesher of 0.1.0, for `test_snapshot_upgrade.py`.

Run it in that release's checkout, whose module names it imports:
`PYTHONPATH=. python record_model_snapshot.py OUTPUT_DIRECTORY`.
`site.model.gz` comes from 0.1.0 too, run in today's stand-in on the scene that the test generates.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from nwd_gateway.demo.ifc_writer import IfcWriter, Solid
from recorded_data import PIPE_ARGUMENTS
from tests.audit_models import wall, walls
from tests.harness import gateway

SOLIDS = walls(4) | {name: Solid(*arguments) for name, arguments in PIPE_ARGUMENTS.items()} | {"Short": wall(20)}


def write_solids(path, solids):
    writer = IfcWriter("pipes", millimetres=False, guid_seed="snapshot")
    storey = writer.storey("Ground", 0.0)
    for name, solid in solids.items():
        element = writer.product("IfcBuildingElementProxy", name, storey, solid)
        writer.properties(element, "Data", {"FireRating": "EI30"})
    return writer.write(path)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary, gateway(home := Path(temporary)) as agent:
        agent.call("open_file", path=str(write_solids(home / "pipes.ifc", SOLIDS)))
        agent.call("compare_models", save_as="pipes")
        shutil.copy(home / "snapshots" / "pipes.model.gz", sys.argv[1])
