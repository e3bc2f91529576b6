"""`runtime.json`: the Python runtime that a plug-in build starts."""

import subprocess
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.errors import NwdError

# The described interpreter runs this script, so it imports no nwd-mcp module.
_DESCRIBE_SCRIPT = """
import encodings, importlib.util, json, os, sys, sysconfig
if os.name == "nt":
    import win32api
    library = win32api.GetModuleFileNameW(sys.dllhandle)
else:
    # Conda's Python names its static library here, and keeps the shared one beside it.
    directory, name = sysconfig.get_config_vars("LIBDIR", "INSTSONAME")
    library = os.path.join(directory, name.replace(".a", ".so.1.0"))
pythonnet = os.path.dirname(importlib.util.find_spec("pythonnet").origin)
print(json.dumps({
    "library": library,
    "home": sys.base_prefix,
    "executable": sys.executable,
    "standard_library": os.path.dirname(os.path.dirname(encodings.__file__)),
    "pythonnet": os.path.join(pythonnet, "runtime", "Python.Runtime.dll"),
    "paths": sys.path,
}))
"""


class PythonRuntime(BaseModel):
    """Read by bundle/Hosting/RuntimeFile.cs."""

    format: Literal[1] = 1
    library: Path
    """python3xx.dll, or the shared libpython."""
    home: Path
    executable: Path
    standard_library: Path
    """Checked before initialization, because a Python that cannot find it aborts the process."""
    pythonnet: Path
    paths: list[Path]
    """The complete `sys.path`. No .pth file is processed inside Navisworks."""


def describe_runtime(python: Path) -> PythonRuntime:
    """Run the interpreter `python`, which has nwd-mcp installed, and return its paths."""
    result = subprocess.run(
        [python, "-I", "-c", _DESCRIBE_SCRIPT], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise NwdError("HOST_ERROR", f"{python} cannot host the plug-in: {reason}", "Install nwd-mcp into it again.")
    return PythonRuntime.model_validate_json(result.stdout)


def get_runtime_file_path(bundle: Path) -> Path:
    """Return the path of `runtime.json` in the directory `bundle`."""
    return bundle / "Contents" / "runtime.json"


def write_runtime_file(bundle: Path, runtime: PythonRuntime) -> None:
    """Write `runtime` to `runtime.json` in the directory `bundle`."""
    get_runtime_file_path(bundle).parent.mkdir(parents=True, exist_ok=True)
    with replace_atomically(get_runtime_file_path(bundle)) as temporary_path:
        temporary_path.write_text(runtime.model_dump_json(indent=2), encoding="utf-8")
