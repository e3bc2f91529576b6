"""Rules against baked tools that start processes, use the network, delete files or read the environment.

This guards against accidents and is not a sandbox: it matches names, which a script can obfuscate.
"""

import ast
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from nwd_gateway.features.scripting.baking.python_literals import parse_python
from nwd_host.common.csharp_tokens import tokenize_csharp
from nwd_host.contract.scripts import Language

_PROCESSES = "starts or controls processes"
_NETWORK = "uses the network"
_DELETION = "deletes or moves files"
_ENVIRONMENT = "reaches the environment"
_DYNAMIC_CODE = "runs code that cannot be checked"


class _Violation(NamedTuple):
    name: str
    reason: str


def _index_by_name(reasons: dict[str, str]) -> dict[str, str]:
    return {name: reason for reason, names in reasons.items() for name in names.split()}


_DOTNET_NAMES = _index_by_name(
    {
        _PROCESSES: "Process ProcessStartInfo Interaction",
        _NETWORK: "WebClient WebRequest HttpWebRequest HttpClient TcpClient UdpClient Socket Sockets Dns SmtpClient",
        _DELETION: "Delete DeleteFile DeleteDirectory MoveTo",
        _ENVIRONMENT: "Environment Registry RegistryKey",
        _DYNAMIC_CODE: "Reflection Assembly AppDomain Activator DllImport InteropServices GetMethod InvokeMember"
        " CodeDom",
    }
)
_DOTNET_PAIRS = {
    ("System", "Net"): _NETWORK,
    ("File", "Move"): _DELETION,
    ("File", "Replace"): _DELETION,
    ("Directory", "Move"): _DELETION,
    ("Type", "GetType"): _DYNAMIC_CODE,
}
_PYTHON_MEMBERS = _DOTNET_NAMES | _index_by_name(
    {
        _PROCESSES: "subprocess multiprocessing popen Popen startfile",
        _NETWORK: "Net socket urllib urlopen http requests DataSource",
        _DELETION: "shutil unlink rmdir rmtree removedirs rename",
        _ENVIRONMENT: "os sys environ getenv expandvars winreg",
        _DYNAMIC_CODE: "ctypes ctypeslib importlib builtins attrgetter methodcaller f_globals f_builtins f_back",
    }
)
_PYTHON_BUILTINS = (
    _index_by_name({_DYNAMIC_CODE: "eval exec compile globals locals vars breakpoint getattr"}) | _DOTNET_NAMES
)
_ALLOWED_DUNDERS = ("__name__", "__init__", "__doc__", "__implementation__")
_ALLOWED_MODULES = frozenset(
    """Autodesk System ifcopenshell numpy base64 bisect collections copy csv dataclasses datetime decimal difflib enum
    fnmatch fractions functools hashlib heapq io itertools json math operator pathlib pprint random re statistics
    string textwrap time typing unicodedata uuid""".split()  # noqa: SIM905
)


def find_rule_violations(source: str, language: Language) -> list[str]:
    """Return a description of each distinct rule violation in `source`, which is written in `language`."""
    violations = _scan_python(source) if language == "python" else _scan_csharp(source)
    return list(dict.fromkeys(f"`{violation.name}` {violation.reason}" for violation in violations))


def _scan_python(source: str) -> Iterator[_Violation]:
    nodes = list(ast.walk(parse_python(source)))
    literal_getattr_nodes = set()
    for node in nodes:
        members: list[str] = []
        match node:
            case ast.Call(ast.Name("getattr") as function, [_, ast.Constant(str(member)), *_]):
                literal_getattr_nodes.add(function)
                members = [member]
            case ast.Import(aliases):
                yield from _check_imports([alias.name for alias in aliases])
                members = [part for alias in aliases for part in alias.name.split(".")]
            case ast.ImportFrom(module, aliases):
                yield from _check_imports([module or "."])
                members = [*(module or "").split("."), *(alias.name for alias in aliases)]
            case ast.Attribute(owner, member):
                members = [member]
                yield from _check_member_access(getattr(owner, "id", None) or getattr(owner, "attr", ""), member)
            case ast.Name(name) if node not in literal_getattr_nodes and (
                name in _PYTHON_BUILTINS or _is_internal(name)
            ):
                yield _Violation(name, _PYTHON_BUILTINS.get(name, _DYNAMIC_CODE))
        for member in members:
            if member in _PYTHON_MEMBERS or _is_internal(member):
                yield _Violation(member, _PYTHON_MEMBERS.get(member, _DYNAMIC_CODE))


def _check_imports(modules: list[str]) -> Iterator[_Violation]:
    for module in modules:
        if (package := module.partition(".")[0]) not in _ALLOWED_MODULES and package not in _PYTHON_MEMBERS:
            yield _Violation(module, "is not among the modules that a baked tool may import")


def _is_internal(name: str) -> bool:
    return name.startswith("__") and name not in _ALLOWED_DUNDERS


def _check_member_access(owner: str, member: str) -> Iterator[_Violation]:
    if reason := _DOTNET_PAIRS.get((owner, member)):
        yield _Violation(f"{owner}.{member}", reason)


def _scan_csharp(source: str) -> Iterator[_Violation]:
    tokens = tokenize_csharp(source)
    if any(token.text == "\\" for token in tokens):
        yield _Violation("\\u in a name", _DYNAMIC_CODE)
    words = [token.text.removeprefix("@") for token in tokens if token.kind == "word"]
    for word, next_word in pairwise([*words, ""]):
        yield from _check_member_access(word, next_word)
        if word in _DOTNET_NAMES and (word, next_word) != ("Environment", "NewLine"):
            yield _Violation(word, _DOTNET_NAMES[word])
