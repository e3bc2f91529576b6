"""Lazy loading of the parts of the mcp library that a server on stdio does not use."""

import sys
from importlib.util import find_spec, module_from_spec

from pydantic import BaseModel


def defer_imports_of_mcp() -> None:
    """Make the imports inside mcp lazy. Call this before importing mcp, which loads a client, web server and OAuth.

    Other packages' imports stay eager.
    """
    if sys.version_info >= (3, 15):
        sys.set_lazy_imports_filter(lambda importer, *_: str(importer).partition(".")[0] == "mcp")
        sys.set_lazy_imports("all")
    else:
        for package_name in ("mcp", "mcp.server"):
            _defer_package_init(package_name)


def _defer_package_init(package_name: str) -> None:
    """Let submodules be imported without the package's `__init__.py`, which runs when one of its names is read."""
    if package_name in sys.modules or not (spec := find_spec(package_name)):
        return
    package = sys.modules[package_name] = module_from_spec(spec)

    def load_attribute(name: str) -> object:
        if name.startswith("__") or find_spec(f"{package_name}.{name}"):
            raise AttributeError(f"module {package_name!r} has no attribute {name!r}")
        del vars(package)["__getattr__"]
        assert spec.loader
        spec.loader.exec_module(package)
        return getattr(package, name)

    vars(package)["__getattr__"] = load_attribute
    parent_name, _, child_name = package_name.rpartition(".")
    if parent_name:
        setattr(sys.modules[parent_name], child_name, package)


def defer_model_builds() -> None:
    """Make pydantic models that are defined from now on build their validators on first use.

    mcp defines several hundred models for its protocol versions, and a session uses few of them.
    """
    BaseModel.model_config["defer_build"] = True
