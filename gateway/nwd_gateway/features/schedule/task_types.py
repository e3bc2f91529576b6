"""The default appearances of a task type that the document does not define."""

from nwd_host.contract.schedule import TaskAppearance, TaskType

DEFAULT_TASK_TYPE = "Construct"

HIDDEN_APPEARANCE = TaskAppearance(mode="hidden")
MODEL_APPEARANCE = TaskAppearance(mode="model")


def build_default_task_type(name: str) -> TaskType:
    """Return the task type `name` with TimeLiner's appearances for demolition, temporary work or construction."""
    if name.casefold().startswith(("demol", "démol")):
        return TaskType(name=name, before=MODEL_APPEARANCE, during=_build_tint(214, 48, 49), after=HIDDEN_APPEARANCE)
    if name.casefold().startswith("tempor"):
        return TaskType(name=name, before=HIDDEN_APPEARANCE, during=_build_tint(245, 190, 20), after=HIDDEN_APPEARANCE)
    return TaskType(name=name, before=HIDDEN_APPEARANCE, during=_build_tint(46, 170, 80), after=MODEL_APPEARANCE)


def _build_tint(red: int, green: int, blue: int) -> TaskAppearance:
    return TaskAppearance(mode="colour", colour=(red, green, blue), transparency=0.2)
