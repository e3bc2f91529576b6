"""Writing a custom property tab."""

from collections.abc import Callable

from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import Value
from nwd_host.contract.custom_properties import WriteProperties
from nwd_host.contract.document import UNDO_PREFIX
from nwd_host.navisworks import loops
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.server.adapter import handler
from nwd_host.server.sliced_work import Sliced


@handler
def write_properties(host: NavisworksAdapter, request: WriteProperties) -> Sliced[Callable[[], int]]:
    """Prepare to write `request.changes` to the custom tab `request.category`."""
    from NwdMcp import CustomTab

    encoded_changes = []
    for change in request.changes:
        parts = [",".join(change.keys), str(len(change.values))]
        parts += (part for name, value in change.values.items() for part in (name, *_encode_value(value)))
        if invalid_part := next((part for part in parts if "\0" in part), None):
            message = f"A property name or value contains a NUL character. Received {invalid_part[:80]!r}."
            raise NwdError("INVALID_ARGUMENT", message, "Remove it.")
        encoded_changes.append("\0".join(parts))
        yield
    tab = CustomTab(host.document, request.category, "\0".join(encoded_changes))
    yield from loops.run_loop(tab.PlanLoop)
    if tab.AmbiguousName is not None:
        message = f"The name {tab.AmbiguousName!r} matches several that differ in letter case. Nothing was changed."
        raise NwdError("INVALID_ARGUMENT", message, "Use the exact letter case of one of them.")
    if tab.ItemWithAuthoredTab is not None:
        raise NwdError(
            "INVALID_ARGUMENT",
            f"The tab {request.category} of {tab.ItemWithAuthoredTab!r} comes from its file, and Navisworks cannot"
            " change it. Nothing was written.",
            "Choose a category of your own. To edit an IFC file's sets, open it with new_target=true.",
        )

    def apply() -> int:
        try:
            return int(tab.Apply(f"{UNDO_PREFIX}Set properties of {request.category}"))
        finally:
            host.changes.classify_transaction(properties=True)

    return apply


def _encode_value(value: Value | None) -> tuple[str, str]:
    """Return the kind and text of `value`. A custom property has no unit: measures are in m, kg or degrees."""
    if value is None:
        return "removed", ""
    if isinstance(value, str):
        return "text", value
    if value.kind in ("boolean", "date"):
        return value.kind, str(value.data)
    return "integer" if isinstance(value.data, int) and abs(value.data) < 2**31 else "number", str(value.data)
