"""The connected runs that the services of clashes form."""

from collections.abc import Sequence

import numpy as np

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.clash.groups.step_inputs import StepInputs
from nwd_gateway.features.clash.results.records import Element
from nwd_gateway.model.index.column_names import SYSTEM
from nwd_gateway.model.index.factorize import Labels, factorize_values
from nwd_host.geometry.arrays import label_components
from nwd_host.geometry.box_tree import find_box_pairs

_JOINT_GAP_M = 0.015


def label_runs(services: Sequence[Element], inputs: StepInputs) -> tuple[Labels, list[str]]:
    """Return the run of each of the distinct `services`, and its system. A run's parts touch and share a system."""
    systems = list(inputs.read_column(services, SYSTEM))
    system_codes, _ = factorize_values(systems)
    boxes = np.array([service.box or (np.nan,) * 6 for service in inputs.add_boxes(services)], np.float64)
    first, second = find_box_pairs(boxes, boxes, _JOINT_GAP_M, raise_if_cancelled)
    is_joint = system_codes[first] == system_codes[second]
    return label_components(len(services), first[is_joint], second[is_joint]).astype(np.int64), systems
