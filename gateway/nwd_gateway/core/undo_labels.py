"""Undo labels. A call that needs several undo steps labels the later ones as continuations of its first."""

from nwd_host.contract.document import UNDO_PREFIX

# A prefix, so that no name chosen by a user can be mistaken for it.
_CONTINUATION_PREFIX = f"{UNDO_PREFIX}(continued) "


def build_continuation_label(first_label: str) -> str:
    """Return the label of a step that continues the step `first_label`."""
    return _CONTINUATION_PREFIX + first_label.removeprefix(UNDO_PREFIX)


def get_first_step_label(label: str) -> str:
    """Return the label of the step that `label` continues, or `label` if it continues none."""
    return UNDO_PREFIX + label.removeprefix(_CONTINUATION_PREFIX) if label.startswith(_CONTINUATION_PREFIX) else label
