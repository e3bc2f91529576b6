"""Every public member of each year's stand-in is in Autodesk's API of that year, and the bundle compiles against it."""

import json
import shutil
import subprocess
from functools import cache

import pytest

from nwd_installer.bundle_build import compile_csharp, get_bundle_sources, get_module_path, get_year_symbols
from tests.standin import YEARS, build_installation
from tests.standin.build import MONO, SOURCES, build_cached, hash_sources, install_bundle
from tests.standin.whole_api import assemble_api, is_absent
from tests.support.harness import require_shared_file


@cache
def read_real_types():
    lines = require_shared_file("navisworks/api-surface.jsonl").read_text(encoding="utf-8").splitlines()
    return {entry["type"]: entry for entry in map(json.loads, lines)}


def list_standin_types(year):
    directory, sources = build_installation(year).directory, SOURCES.with_name("surface")
    tool = build_cached(
        f"surface-{hash_sources(sources)}",
        lambda temporary_path: compile_csharp(
            sources, temporary_path / "Surface.exe", ["System.Web.Extensions.dll"], ["TOOL"]
        ),
    )
    completed = subprocess.run([*MONO, tool / "Surface.exe", directory], capture_output=True, check=True)
    return [json.loads(line) for line in completed.stdout.splitlines()]


def walk_type_hierarchy(name):
    if real := read_real_types().get(name):
        yield real
        for parent in (real.get("base"), *(real["interfaces"] if real["kind"] == "interface" else ())):
            yield from walk_type_hierarchy(parent)


def is_same_type(actual, real):
    """Compare the type names `actual` and `real`. The index has a `?` prefix where a type is approximate."""
    return (real or "").startswith("?") or (actual or "") == (real or "").replace(", ", ",")


def is_same_member(actual, real):
    actual_parameters, real_parameters = (
        [parameter[0] for parameter in member.get("p", ())] for member in (actual, real)
    )
    if (actual["k"], actual["n"], len(actual_parameters)) != (real["k"], real["n"], len(real_parameters)):
        return False
    if not all(
        map(is_same_type, [actual.get("t"), *actual_parameters], [real.get("t"), *real_parameters], strict=True)
    ):
        return False
    flags_match = all(actual.get(flag, False) == real.get(flag, False) for flag in ("static", "protected"))
    return real.get("lossy") or (
        flags_match and actual.get("v") == real.get("v") and actual.get("set", 0) <= real.get("set", 0)
    )


def find_mismatches(actual, year):
    name = actual["type"]
    hierarchy = list(walk_type_hierarchy(name))
    if not hierarchy or is_absent(hierarchy[0], year) or hierarchy[0]["assembly"] != actual["assembly"]:
        yield f"{name}: no such type in {actual['assembly']}"
        return
    if actual["base"] != hierarchy[0].get("base"):
        yield f"{name}: derives from {hierarchy[0].get('base')}, not {actual['base']}"
    interfaces = {interface for real in hierarchy for interface in real["interfaces"]}
    interfaces |= {parent["type"] for interface in interfaces for parent in walk_type_hierarchy(interface)}
    for interface in actual["interfaces"]:
        if interface not in interfaces and hierarchy[-1].get("base") in ("System.Object", None):
            yield f"{name}: does not implement {interface}"
    for member in actual["members"]:
        declared = (
            candidate for real in hierarchy[: 1 if member["k"] == "ctor" else None] for candidate in real["members"]
        )
        if not any(is_same_member(member, candidate) and not is_absent(candidate, year) for candidate in declared):
            yield f"{name}: {json.dumps({key: value for key, value in member.items() if value})}"


@pytest.mark.parametrize("year", YEARS)
def test_every_public_member_is_in_the_real_api_of_that_year(year):
    read_real_types()
    types = list_standin_types(year)
    assert len(types) > 40
    mismatches = [mismatch for standin_type in types for mismatch in find_mismatches(standin_type, year)]
    assert not mismatches, "\n".join(mismatches)


@pytest.mark.parametrize(
    ("year", "change", "is_mismatch"),
    [
        (2023, {}, False),
        (2022, {}, True),
        (2023, {"n": "DeleteFile"}, True),
        (2023, {"t": "System.Boolean"}, True),
        (2023, {"p": [["System.Int64", "index"]]}, True),
        (2023, {"static": True}, True),
    ],
)
def test_the_check_detects_a_wrong_year_name_or_signature(year, change, is_mismatch):
    member = {"k": "method", "n": "RemoveFile", "t": "System.Void", "p": [["System.Int32", "index"]]} | change
    api = "Autodesk.Navisworks.Api"
    actual = {
        "type": f"{api}.Document",
        "assembly": api,
        "base": "System.Object",
        "interfaces": [],
        "members": [member],
    }
    assert any(find_mismatches(actual, year)) == is_mismatch


@pytest.mark.parametrize(("year", "edition"), [*((year, "Manage") for year in YEARS), (2025, "Simulate")])
def test_the_bundle_compiles_against_each_year(tmp_path, year, edition):
    installation = build_installation(year, edition)
    assembly = (install_bundle(tmp_path, installation) / get_module_path(installation)).read_bytes()
    assert b"HostPlugin" in assembly
    assert b"Python.Runtime\0" not in assembly
    assert edition == "Manage" or b"Autodesk.Navisworks.Clash\0" not in assembly


@pytest.mark.skipif(not shutil.which("ilasm"), reason="needs Mono's assembler")
@pytest.mark.parametrize("year", YEARS)
def test_the_bundle_compiles_against_the_whole_api_of_each_year(tmp_path, year):
    assemble_api(read_real_types(), year, api := tmp_path / "WholeApi.dll")
    compile_csharp(
        get_bundle_sources(), tmp_path / "NwdMcp.dll", [api], [*get_year_symbols(year), "HAS_CLASH", "HAS_COMAPI"]
    )
    assert b"ClashEditor" in (tmp_path / "NwdMcp.dll").read_bytes()
