import hashlib

import pytest

from nwd_gateway.features.scripting.baking.sandbox_rules import find_rule_violations
from nwd_gateway.features.scripting.baking.templates import derive_template, extend_histories, parse_script


def build_template(*codes, language="python"):
    scripts = [parse_script(code, language) for code in codes]
    assert len({script.get_shape() for script in scripts}) == 1
    histories = None
    for script in scripts:
        histories = extend_histories(histories, script, lambda text: hashlib.sha256(text.encode()).hexdigest())
    return derive_template(scripts[-1], histories)


def run_template(source, **arguments):
    scope = {"nwd_args": arguments}
    exec(source, scope)
    return scope["out"]


def test_only_what_changed_is_a_parameter_regardless_of_layout():
    source, parameters = build_template("out = max(-1, 0) # a", "out=max( 2.5,0 )", "out = max(3, 0)")
    assert (source, parameters) == ("out = max(nwd_args['max'], 0)", {"max": "number"})


def test_literals_that_always_agree_are_one_parameter():
    assert build_template("level = 'a'; out = 'a'", "level = 'b'; out = 'b'").parameters == {"level": "string"}


def test_lists_of_any_length_and_parts_of_f_strings_are_parameters():
    source, parameters = build_template(
        "tags = ['a']\nout = f'x {tags[0]:>2}'", "tags = ['b', 'c']\nout = f'y {tags[0]:>3}'"
    )
    assert parameters == {"tags": "string[]", "out": "string", "out_2": "string"}
    assert run_template(source, tags=["z"], out="{1/0}", out_2=">4") == "{1/0}   z"


@pytest.mark.parametrize(
    "constant",
    [
        "password = 'swordfish'",
        r"p = 'C:\\swordfish\\a.nwd'",
        "u = 'https://swordfish.test'",
        "g = '2O2Fr$swordfish7Zf8NOe'",
    ],
)
def test_private_strings_are_not_stored_even_if_they_never_change(constant):
    assert "swordfish" not in build_template(f"{constant}\nn = 1", f"{constant}\nn = 2").source


def test_an_unchanging_script_stores_none_of_its_strings():
    assert "Ward" not in build_template(*['"""Ward list"""\nout = "Ward 7"'] * 3).source


def test_different_code_or_types_are_different_shapes():
    assert len({parse_script(code, "python").get_shape() for code in ("f(1)", "f('1')", "g(1)", "f(True)")}) == 4


def test_csharp_keeps_its_types_and_loses_its_comments():
    code = 'var name = @"{0}"""; // {0}\nswitch (1) {{ case 2: break; }}\nreturn name + {1}f + \'"\';'.format
    source, parameters = build_template(code("Ward", 1), code("Hall", 2.5), language="csharp")
    assert parameters == {"name": "string", "name_2": "number"}
    assert source == (
        'var name = Convert.ToString(nwd_args["name"]);\nswitch (1) { case 2: break; }\n'
        'return name + Convert.ToSingle(nwd_args["name_2"]) + \'"\';'
    )


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("python", "import subprocess as s"),
        ("python", "from os import remove"),
        ("python", "import ftplib"),
        ("python", "from urllib.request import urlopen"),
        ("python", "from pathlib import Path\nPath('a').unlink()"),
        ("python", "getattr(p, 'unlink')()"),
        ("python", "getattr(p, nwd_args['a'])()"),
        ("python", "eval(nwd_args['a'])"),
        ("python", "__import__('os')"),
        ("python", "().__class__.__base__"),
        ("python", "from System.Diagnostics import Process as P"),
        ("python", "from System.Net import *"),
        ("python", "System.IO.File.Delete('a')"),
        ("python", "System.Environment.UserName"),
        ("csharp", 'System.Diagnostics.Process.Start("a");'),
        ("csharp", "using System . Net;"),
        ("csharp", 'File./**/@Delete("a");'),
        ("csharp", 'File.\\u0044elete("a");'),
        ("csharp", 'Environment.GetEnvironmentVariable("a")'),
    ],
)
def test_the_guard_refuses(language, source):
    assert find_rule_violations(source, language)


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("python", "import re, ifcopenshell.api\nre.compile('os.system'); doc.remove(e); getattr(e, 'Name', None)"),
        ("python", "from Autodesk.Navisworks.Api import Search\ntype(doc).__name__"),
        ("csharp", '// Process\nreturn "Delete" + Environment.NewLine + doc.GetType().Name;'),
    ],
)
def test_the_guard_accepts_ordinary_scripts(language, source):
    assert find_rule_violations(source, language) == []
