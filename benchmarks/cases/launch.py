import dataclasses
import os

import psutil

from benchmarks.case_context import CaseContext
from nwd_host.common.installations import DIRECTORIES_VARIABLE
from tests.standin import DEFAULT_YEAR
from tests.standin.instance import build_environment
from tests.standin.launchers import create_standin_directory
from tests.support.harness import Host, start_gateway


def run_case(context: CaseContext) -> None:
    if not context.host.standin or os.name == "nt":
        return
    home, appdata = context.directory / "launched", context.directory / "appdata"
    variables = build_environment(home, appdata) | {
        DIRECTORIES_VARIABLE: create_standin_directory(context.directory, DEFAULT_YEAR, appdata)
    }
    with start_gateway(home, **variables) as agent:
        launcher = dataclasses.replace(context, host=Host("navisworks", home, agent))
        reply = launcher.time_tool_once("launch_target", "with all files", files=list(map(str, context.files)))
        psutil.Process(reply["pid"]).kill()
