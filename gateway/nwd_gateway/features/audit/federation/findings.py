"""The input and the output of every federation check."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from nwd_gateway.model.index.column import Positions
from nwd_gateway.model.index.model import Model
from nwd_host.common.errors import join_names

Severity = Literal["error", "warning", "note"]

_MAX_LISTED_NAMES = 5


class Finding(NamedTuple):
    """One problem, with advice on how to correct it."""

    severity: Severity
    check: str
    text: str
    advice: str
    subject: Positions | str
    """The items concerned, or the reference to a set."""


class Federation:
    """The open document's elements, grouped by model. A `model_index` is an index into `files`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.index = model.get_index()
        self.files = model.list_models()
        """The models, with each NWD replaced by the files inside it."""
        self.infos = [model.document.models[file.document_index] for file in self.files]
        """For each of `files`, its own description or that of the NWD that contains it."""
        self.roots = self.index.tree.get_positions([file.key for file in self.files])
        self.elements = model.get_all_elements().positions
        self.element_models = self.index.get_model_indexes(self.elements)
        """The model index of each of `elements`."""

    def get_model_name(self, model_index: int) -> str:
        """Return the name of the model at `model_index`, qualified if another model has the same name."""
        file = self.files[model_index]
        container = self.infos[model_index].name if file.is_nested else None
        return qualify_model_name(file.name, [other.name for other in self.files], file.document_index, container)

    def get_root(self, model_index: int) -> Positions:
        """Return the root of the model at `model_index`, as an array of one position."""
        return self.roots[model_index : model_index + 1]

    def get_elements(self, model_index: int) -> Positions:
        """Return the positions of the elements of the model at `model_index`."""
        start, end = self.element_models.searchsorted([model_index, model_index + 1])
        return self.elements[start:end]


def qualify_model_name(name: str, all_names: list[str], document_index: int, container: str | None = None) -> str:
    """Return `name`, with the 1-based `document_index` and the `container` NWD if `all_names` has it twice."""
    if all_names.count(name) == 1:
        return name
    return f"{name} (#{document_index + 1}{'' if container is None else f' {container}'})"


def summarize_names(names: Iterable[str]) -> str:
    """Join the first few of `names`, each truncated, for the text of a finding."""
    return join_names((name[:120] for name in names), _MAX_LISTED_NAMES)
