"""The result of one diagnostic check."""

from typing import Literal, NamedTuple

Component = Literal[
    "settings", "registry", "runtime", "bundle", "client", "plug-in", "discovery", "connection", "UI thread"
]


class Finding(NamedTuple):
    component: Component
    state: Literal["ok", "note", "broken"]
    text: str
    fix: str = ""
    log: str = ""
