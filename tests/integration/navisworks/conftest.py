from contextlib import closing

import pytest

from nwd_gateway.hosts.connection import Connection
from nwd_host.contract.primitive import Access
from tests.standin import scenes


@pytest.fixture
def element_count():
    """The size of the model that `user` opens. A test module overrides it to get another."""
    return 30


@pytest.fixture
def user(navisworks_host, tmp_path, element_count):
    """A function that runs a stand-in command as the user would, with the generated Revit model tower.nwc open."""
    run_command = navisworks_host.standin.run_command
    run_command("open", path=scenes.generate_scene(tmp_path / "tower.nwc", "revit", element_count))
    yield run_command
    run_command("charge_costs", on=False)


@pytest.fixture
def agent(navisworks_host, user):
    """The MCP client of the stand-in in which `user` has opened tower.nwc."""
    return navisworks_host.agent


@pytest.fixture
def connection(navisworks_host, user):
    """A read-only connection to that stand-in, for sending primitives directly."""
    with closing(Connection(navisworks_host.standin.read_target_file(), Access.READ)) as connection:
        yield connection
