"""Resolving the headings of a clash matrix to sets and models."""

import re
from collections import defaultdict
from collections.abc import Sequence

from nwd_gateway.features.clash.definitions.sides import SideResolver
from nwd_gateway.formats.tables.reader import normalize_heading
from nwd_host.common.errors import NwdError

type Side = tuple[str, ...]
"""Item references. Empty for a heading that the caller excluded."""

_LEADING_CODE = re.compile(r"^[A-Z]{0,3}[\d.]*\s*[-–:.)]\s+|^[A-Z]{0,3}\d[\d.]*\s+")
_ANNOTATION = re.compile(r"\s*\([^()]*\)$|\s+models?$", re.IGNORECASE)


class HeadingResolver:
    """Looks headings up in `aliases` of the form `heading=reference`, then among the sets, then among the models."""

    def __init__(self, resolver: SideResolver, aliases: Sequence[str]) -> None:
        self._aliases: defaultdict[str, list[str]] = defaultdict(list)
        for alias in aliases:
            heading, _, reference = map(str.strip, alias.partition("="))
            if not (normalize_heading(heading) and reference):
                message = f"With path, each entry of matrix must be heading=reference. Received {alias[:80]!r}."
                raise NwdError("INVALID_ARGUMENT", message, 'Write "HVAC=model:ducts.ifc", or "HVAC=none" to skip it.')
            self._aliases[normalize_heading(heading)] += [] if reference.lower() == "none" else [reference]
        tree = resolver.sets.tree
        self._set_paths: defaultdict[str, list[str]] = defaultdict(list)
        """By each normalized suffix of the path."""
        for entry in tree.by_id.values():
            parts = (path := tree.get_path(entry)).split("/")
            for start in range(len(parts)):
                self._set_paths[normalize_heading("".join(parts[start:]))].append(path)
        self.model_names = [file.name for file in resolver.model.list_models()]
        self._model_keys = [(name, _list_name_parts(name)) for name in self.model_names]

    def find_side(self, names: Sequence[str]) -> Side | None:
        """Return the side that the first known of `names`, the spellings of one heading, denotes; else None."""
        spellings = [*names, *(_ANNOTATION.sub("", _LEADING_CODE.sub("", name)) for name in names)]
        keys = list(dict.fromkeys(filter(None, map(normalize_heading, spellings))))
        for key in keys:
            if key in self._aliases:
                return tuple(self._aliases[key])
        for key in keys:
            paths = self._set_paths.get(key.removeprefix("set") if names[0].startswith("set:") else key, [])
            if len(paths) == 1:
                return (f"set:{paths[0]}",)
        for key in keys:
            key = key.removeprefix("model") if names[0].startswith("model:") else key
            exact = [
                name for name in self.model_names if key in map(normalize_heading, (name, name.rpartition(".")[0]))
            ]
            # A trade often delivers several files, such as one for each wing.
            if key not in self._set_paths and (
                files := exact or [name for name, parts in self._model_keys if key in parts]
            ):
                return tuple(f"model:{name}" for name in dict.fromkeys(files))
        return None


def _list_name_parts(file_name: str) -> set[str]:
    """Return each run of consecutive words in `file_name` that has three or more characters and is no number."""
    words = re.findall(r"[^\W_]+", (file_name.rpartition(".")[0] or file_name).casefold())
    runs = ("".join(words[start:end]) for start in range(len(words)) for end in range(start + 1, len(words) + 1))
    return {run for run in runs if len(run) >= 3 and not run.isdigit()}
