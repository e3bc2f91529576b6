"""What the grouping steps read beyond the clash records."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from nwd_gateway.features.clash.groups.group_table import Classifications
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.elements import read_element_column
from nwd_gateway.features.clash.results.kinds import Classification, classify_by_type
from nwd_gateway.features.clash.results.records import Clash, Element
from nwd_gateway.model.index.column_names import SYSTEM
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.values import to_text


class StepInputs(NamedTuple):
    """The defaults use only the records."""

    read_column: Callable[[Sequence[Element], str], Sequence[str]] = lambda elements, _: [""] * len(elements)
    """Returns each element's text in a column; empty where it has none."""
    classify: Callable[[Clash], Classification] = classify_by_type
    add_boxes: Callable[[Sequence[Element]], list[Element]] = list


def create_step_inputs(model: Model, classifications: Classifications) -> StepInputs:
    """Return the inputs that read `model`, for the clashes in `classifications`."""
    read_column, add_boxes = partial(_read_column_texts, model), partial(loader.add_element_boxes, model)
    return StepInputs(read_column, lambda clash: classifications[clash.id], add_boxes)


def _read_column_texts(model: Model, elements: Sequence[Element], name: str) -> list[str]:
    column = read_element_column(model, elements, name, must_exist=name != SYSTEM)
    return [to_text(value).strip() if value else "" for value in column.to_list()]
