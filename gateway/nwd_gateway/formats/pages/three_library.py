"""three.js, read from the files of the nicegui package, which is never imported."""

import importlib.util
import re
from functools import cache
from pathlib import Path

from nwd_host.common.errors import NwdError

_MODULE_PATH = "elements/scene/dist/index.js"
_REQUIRED_EXPORTS = ("THREE", "OrbitControls")


@cache
def read_three_script() -> str:
    """Return JavaScript that defines `THREE` and `OrbitControls`, for inlining. It includes their license notice."""
    spec = importlib.util.find_spec("nicegui")
    path = Path(spec.origin).parent / _MODULE_PATH if spec and spec.origin else None
    source = path.read_text("utf-8") if path and path.is_file() else ""
    # An inline module cannot be imported, so the final export statement becomes a return value.
    body, _, statement = source.rpartition("export{")
    exports = {alias or name: name for name, alias in re.findall(r"([\w$]+)(?: as (\w+))?", statement.split("}")[0])}
    if not body or not exports.keys() >= set(_REQUIRED_EXPORTS):
        message = f"The 3D library is missing: the package nicegui has no usable {_MODULE_PATH}."
        raise NwdError("UNSUPPORTED", message, "Reinstall nwd-mcp.")
    members = ", ".join(f"{name}: {exports[name]}" for name in _REQUIRED_EXPORTS)
    return f"const {{ {', '.join(_REQUIRED_EXPORTS)} }} = (() => {{\n{body}\nreturn {{ {members} }};\n}})();"
