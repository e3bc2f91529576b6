from contextlib import ExitStack, chdir, closing

import pytest

from tests import standin
from tests.fuzz.sample_session import SampleSession


@pytest.fixture(scope="session", params=["ifc", "navisworks"])
def shared_sample(request, tmp_path_factory):
    """A dedicated host, since generated calls change options and baked tools."""
    root = tmp_path_factory.mktemp("scratch-of-bad-input")
    with ExitStack() as stack:
        instance = stack.enter_context(standin.run_standin(root / "home")) if request.param == "navisworks" else None
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("NWD_MCP_HOME", str(root / "home"))
            sample = SampleSession(root / "files", root / "home", instance)
            stack.enter_context(closing(sample.session))
            sample.populate()
        yield sample


@pytest.fixture
def sample(shared_sample, home, monkeypatch):
    """The shared sample session, with its directory as the working directory."""
    monkeypatch.setenv("NWD_MCP_HOME", str(shared_sample.home))
    with chdir(shared_sample.directory):
        yield shared_sample
