import os
from contextlib import ExitStack

import hypothesis
import pytest

from nwd_gateway.cli.demo.building import write_building
from tests import standin
from tests.support import skip_summary
from tests.support.harness import Host, start_gateway

for variable in [name for name in os.environ if name.startswith(("NWD_MCP_", "BIMWRIGHT_"))]:
    del os.environ[variable]

# The same examples on every run, and no failure that depends on the machine's load.
hypothesis.settings.register_profile(
    "deterministic", deadline=None, derandomize=True, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("deterministic")

pytest_terminal_summary = skip_summary.pytest_terminal_summary


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty data directory, so that no test touches the user's own."""
    monkeypatch.setenv("NWD_MCP_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def building(tmp_path_factory):
    """The demo building: 3 storeys of 3 by 3 bays, in structure.ifc and services.ifc. Do not change them."""
    return write_building(tmp_path_factory.mktemp("building"))


@pytest.fixture(scope="session")
def ifc_host(tmp_path_factory):
    data_directory = tmp_path_factory.mktemp("ifc-home")
    with start_gateway(data_directory) as agent:
        yield Host("ifc", data_directory, agent)


@pytest.fixture(scope="session")
def navisworks_host(tmp_path_factory):
    """The stand-in of `standin.DEFAULT_YEAR`; the variable STANDIN_YEAR chooses another."""
    with standin.start_navisworks_host(tmp_path_factory.mktemp("navisworks-home")) as host:
        yield host


@pytest.fixture
def start_navisworks(tmp_path_factory):
    """`start_navisworks(2022)` returns a Host: a stand-in of that year and its gateway, for this test alone."""
    with ExitStack() as stack:
        yield lambda year=standin.DEFAULT_YEAR, edition="Manage": stack.enter_context(
            standin.start_navisworks_host(tmp_path_factory.mktemp(f"navisworks-{year}-"), year, edition)
        )


@pytest.fixture
def revit_host(navisworks_host):
    """The stand-in, opening IFC files with the structure of a Revit export."""
    with navisworks_host.standin.use_revit_scenes():
        yield navisworks_host


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not _has_revit_host(item) or item.get_closest_marker("revit")]


def _has_revit_host(item):
    return hasattr(item, "callspec") and item.callspec.params.get("host") == "revit"


@pytest.fixture(params=["ifc", "navisworks", "revit"])
def host(request):
    """Runs a test once on each host, and those marked `revit` on a Revit-shaped tree too."""
    return request.getfixturevalue(f"{request.param}_host")


@pytest.fixture
def agent(host, building):
    """A client of each host in turn, with the building freshly open."""
    return host.open(*building)
