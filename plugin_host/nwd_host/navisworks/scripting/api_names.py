"""The part of the API that scripts can use without importing it."""

import importlib
import re
from functools import cache, lru_cache
from typing import Any

import Autodesk
import clr
import System

_ROOT = "Autodesk.Navisworks"
_NAMESPACES = {
    "Api": ("Api", "Api.DocumentParts"),
    "Clash": ("Api.Clash",),
    "Timeliner": ("Api.Timeliner",),
    "ComApi": ("Api.ComApi",),
}


@cache
def get_assembly_paths() -> dict[str, str]:
    """Return the path of each loaded Autodesk assembly, by the suffix of its name. Simulate has no Clash."""
    parts_by_name = {f"{_ROOT}.{part}": part for part in (*_NAMESPACES, "Takeoff", "Interop.ComApi")}
    loaded = System.AppDomain.CurrentDomain.GetAssemblies()
    return {part: assembly.Location for assembly in loaded if (part := parts_by_name.get(assembly.GetName().Name))}


def get_namespaces() -> list[str]:
    """Return the API namespaces of the loaded assemblies."""
    return [f"{_ROOT}.{name}" for part, names in _NAMESPACES.items() if part in get_assembly_paths() for name in names]


def resolve_api_names(code: str) -> dict[str, Any]:
    """Return the API types that `code` mentions, by name. pythonnet builds a class for each, and there are hundreds."""
    mentioned = {name: _find_type(name) for name in set(re.findall(r"(?<![\w.])[A-Z][A-Za-z0-9]+\b", code))}
    api_types = {name: api_type for name, api_type in mentioned.items() if api_type is not None}
    return api_types | {"clr": clr, "System": System, "Autodesk": Autodesk}


@lru_cache(maxsize=2048)
def _find_type(name: str) -> type | None:
    candidates = (getattr(importlib.import_module(namespace), name, None) for namespace in get_namespaces())
    return next((candidate for candidate in candidates if isinstance(candidate, type)), None)
