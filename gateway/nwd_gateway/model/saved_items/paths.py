r"""A saved item's path: its folders' names and its own, joined by `/`. In a name, `/` is `\/` and `\` is `\\`."""

import re
from collections.abc import Iterable

from nwd_host.common.errors import NwdError

NAME_LIMIT = 500
DEPTH_LIMIT = 32

_TOKEN = re.compile(r"\\[\\/]|.", re.DOTALL)
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def join_path(names: Iterable[str]) -> str:
    """Return the path of `names`, escaping their slashes and backslashes."""
    return "/".join(name.replace("\\", "\\\\").replace("/", "\\/") for name in names)


def split_path(path: str) -> list[str]:
    """Return the names in `path`. They are not trimmed, and a slash at either end is ignored."""
    names: list[list[str]] = [[]]
    for token in _TOKEN.findall(path.removeprefix("/")):
        if token == "/":
            names.append([])
        else:
            names[-1].append(token[-1])
    return ["".join(name) for name in (names if names[-1] else names[:-1])]


def check_name(name: str) -> str:
    """Return `name` if it is valid for a new saved item, else raise INVALID_ARGUMENT."""
    if not name.strip():
        message = f"A name cannot be empty. Received {name[:60]!r}."
        raise NwdError("INVALID_ARGUMENT", message, r"Write Folder/Name; a slash in a name is \/.")
    if len(name) > NAME_LIMIT or _CONTROL_CHARACTER.search(name):
        message = f"The name {name[:60]!r} has control characters, or more than {NAME_LIMIT} characters."
        raise NwdError("INVALID_ARGUMENT", message, "Give a shorter, plain name.")
    return name
