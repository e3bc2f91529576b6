"""Starting Python inside Navisworks: with conflicting environment variables, beside other add-ins, and failing."""

import json
import shutil
from pathlib import Path

import pytest

from nwd_installer.bundle_build import compile_csharp
from nwd_installer.python_runtime import get_runtime_file_path
from tests import standin
from tests.standin.build import describe_current_python, install_bundle
from tests.support.harness import start_gateway

OTHER_ADD_IN = """
[Autodesk.Navisworks.Api.Plugins.Plugin("Other", "OTHR")]
public class Other : Autodesk.Navisworks.Api.Plugins.EventWatcherPlugin
{
    public override void OnUnloading() { }
    public override void OnLoaded()
    {
        var pythonnet = System.Reflection.Assembly.LoadFrom(@"%s");
        var engine = pythonnet.GetType("Python.Runtime.PythonEngine");
        if (engine == null) return;
        pythonnet.GetType("Python.Runtime.Runtime").GetProperty("PythonDLL").SetValue(null, @"%s", null);
        engine.GetProperty("PythonHome").SetValue(null, @"%s", null);
        engine.GetMethod("Initialize", System.Type.EmptyTypes).Invoke(null, null);
        engine.GetMethod("BeginAllowThreads").Invoke(null, null);
    }
}
"""


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("start")
    with start_gateway(home) as agent:
        yield home, agent


@pytest.fixture
def bundle(tmp_path):
    return install_bundle(tmp_path, standin.build_installation(standin.DEFAULT_YEAR))


def install_other_bundle(bundle, pythonnet, library):
    """Install a second add-in beside `bundle`. Its name sorts first, so Navisworks loads it first."""
    other_bundle = Path(shutil.copytree(bundle, bundle.with_name("another.bundle")))
    (sources := other_bundle / "sources").mkdir()
    (sources / "Other.cs").write_text(
        OTHER_ADD_IN % (pythonnet, library, describe_current_python().home), encoding="utf-8"
    )
    api = standin.build_installation(standin.DEFAULT_YEAR).directory / "Autodesk.Navisworks.Api.dll"
    compile_csharp(sources, other_bundle / "Contents" / str(standin.DEFAULT_YEAR) / "Other.dll", [api], ["OTHER"])
    manifest = other_bundle / "PackageContents.xml"
    manifest.write_bytes(manifest.read_bytes().replace(b"NwdMcp.dll", b"Other.dll"))


def get_startup_failure(shared_home, appdata):
    """Return the gateway's error for a plug-in that failed, checking that Navisworks runs and exits normally."""
    home, agent = shared_home
    with standin.run_standin(home, appdata=appdata, must_start=False) as instance:
        error = agent.expect_error("switch_target", target=standin.DEFAULT_YEAR)
        assert (error["code"], "did not start" in error["message"]) == ("NO_TARGET", True)
        assert instance.run_command("document")["models"] == []
        instance.run_command("quit")
        assert instance.process.wait(30) == 0
    return error["message"]


def assert_serves(shared_home, **options):
    home, agent = shared_home
    with standin.run_standin(home, **options) as instance:
        agent.call("switch_target", target=instance.target_id)
        assert agent.expect_error("get_model_tree")["code"] == "NO_DOCUMENT"
        assert len(agent.fetch_rows("list_available_targets")) == 1


def test_python_may_be_ready_before_the_window_and_the_document(shared_home):
    assert_serves(shared_home, STANDIN_SLOW_START="1")


def test_the_users_python_variables_have_no_effect(shared_home, tmp_path):
    site = tmp_path / "lib" / describe_current_python().standard_library.name / "site-packages"
    site.mkdir(parents=True)
    for directory in (tmp_path, site):
        for name in ("sitecustomize.py", "usercustomize.py", "pydantic.py", "json.py"):
            (directory / name).write_text("import os; os._exit(7)", encoding="utf-8")
    path_variables = ("PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "VIRTUAL_ENV", "PYTHONNET_VENV", "PYTHONPLATLIBDIR")
    other_variables = {"PYTHONNET_PYDLL": "python27.dll", "PYTHONIOENCODING": "nonsense", "PYTHONMALLOC": "nonsense"}
    (tmp_path / "pyvenv.cfg").write_text(f"home = {tmp_path}\nversion = 3.8.1\n", encoding="utf-8")
    assert_serves(shared_home, **dict.fromkeys(path_variables, str(tmp_path)), **other_variables)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"format": 2}, "another version of nwd-mcp"),
        ({"library": "gone.dll"}, "Python's library is missing"),
        ({"library": __file__}, "cannot be loaded"),
        ({"standard_library": "gone"}, "standard library is missing"),
        ({"paths": "not a list of folders"}, "runtime.json cannot be read"),
    ],
)
def test_a_broken_runtime_is_reported_and_navisworks_keeps_running(shared_home, tmp_path, bundle, change, reason):
    runtime = describe_current_python().model_dump(mode="json") | change
    get_runtime_file_path(bundle).write_text(json.dumps(runtime), encoding="utf-8")
    assert reason in get_startup_failure(shared_home, tmp_path)


def test_a_missing_package_is_named(shared_home, tmp_path, bundle):
    paths = [path for path in describe_current_python().paths if not (path / "pydantic").exists()]
    get_runtime_file_path(bundle).write_text(
        describe_current_python().model_copy(update={"paths": paths}).model_dump_json(), "utf-8"
    )
    assert "No module named" in get_startup_failure(shared_home, tmp_path)


def test_another_add_ins_older_pythonnet_is_reported(shared_home, tmp_path, bundle):
    (sources := tmp_path / "old").mkdir()
    (sources / "Old.cs").write_text('[assembly: System.Reflection.AssemblyVersion("2.5.2.0")]', encoding="utf-8")
    compile_csharp(sources, sources / "Python.Runtime.dll", [], ["OLD"])
    install_other_bundle(bundle, sources / "Python.Runtime.dll", "")
    assert "Another add-in has already loaded pythonnet 2.5.2.0" in get_startup_failure(shared_home, tmp_path)


def test_the_same_python_started_by_another_add_in_is_shared(shared_home, tmp_path, bundle):
    install_other_bundle(bundle, describe_current_python().pythonnet, describe_current_python().library)
    assert_serves(shared_home, appdata=tmp_path)


def test_a_second_copy_of_the_bundle_stays_inactive(shared_home, tmp_path, bundle):
    shutil.copytree(bundle, bundle.with_name("copy.bundle"))
    assert_serves(shared_home, appdata=tmp_path)
    assert not list((shared_home[0] / "targets").glob("*.failed"))
