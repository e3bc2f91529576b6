"""What the gateway leaves unimported while it starts."""

import subprocess
import sys


def run_python(source):
    return subprocess.run(
        [sys.executable, "-P", "-c", source], capture_output=True, text=True, check=True
    ).stdout.split()


def test_the_mcp_client_is_imported_only_when_it_is_used():
    source = """
import sys
from nwd_gateway.server.lazy_mcp import defer_imports_of_mcp
defer_imports_of_mcp()
import nwd_gateway.server.mcp_server
print("mcp.client.client" in sys.modules)
from mcp import Client
from mcp.server import MCPServer
print(Client.__name__, MCPServer.__name__)
"""
    assert run_python(source) == ["False", "Client", "MCPServer"]


def test_models_are_built_on_first_use():
    source = """
from nwd_gateway.server.lazy_mcp import defer_model_builds
defer_model_builds()
from pydantic import BaseModel
class Point(BaseModel):
    x: int
print(Point.__pydantic_complete__, Point(x="1").x)
"""
    assert run_python(source) == ["False", "1"]


def test_an_ifc_host_can_be_started_before_pydantic_is_imported():
    source = "import sys, nwd_gateway.cli, nwd_gateway.hosts.ifc_process; print('pydantic' in sys.modules)"
    assert run_python(source) == ["False"]


def test_listing_the_tools_imports_no_report_library():
    source = "import sys, nwd_gateway.server.app; print(*{'PIL', 'typst', 'filelock', 'shapely'} & set(sys.modules))"
    assert run_python(source) == []
