"""Setting up a scene on the user's view, which is the only view, and restoring it afterwards."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from nwd_host.common.errors import NwdError
from nwd_host.contract.document import UNDO_PREFIX
from nwd_host.contract.views import Camera, Clipping
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.cameras import serialize_clipping, write_camera


def get_active_view(host: NavisworksAdapter) -> Any:
    """Return the document's `ActiveView`, or raise UNSUPPORTED if there is none."""
    if (view := host.document.ActiveView) is None:
        raise NwdError("UNSUPPORTED", f"{host.identity.product} shows no 3D view.", "Call nwd_show_window.")
    return view


def move_view(
    host: NavisworksAdapter, camera: Camera | None, clipping: Clipping | None, aspect: float | None = None
) -> None:
    """Apply `clipping`, and then `camera` with the aspect ratio `aspect`. An argument of None changes nothing."""
    # The order matters: the section belongs to the viewpoint, so the copy below must include it.
    if clipping:
        get_active_view(host).SetClippingPlanes(serialize_clipping(clipping, host.meters_per_unit))
    if camera:
        viewpoint = host.document.CurrentViewpoint.CreateCopy()
        if aspect:
            viewpoint.AspectRatio = aspect
        write_camera(viewpoint, camera, host.meters_per_unit)
        host.document.CurrentViewpoint.CopyFrom(viewpoint)


def restore_view_on_exit(host: NavisworksAdapter, cleanup: ExitStack) -> None:
    """Make `cleanup` restore the current camera and section."""
    current, view = host.document.CurrentViewpoint, get_active_view(host)
    viewpoint, section = current.CreateCopy(), view.GetClippingPlanes()

    @cleanup.callback
    def restore_view() -> None:
        current.CopyFrom(viewpoint)
        if view.GetClippingPlanes() != section:
            view.SetClippingPlanes(section)


def clear_selection(host: NavisworksAdapter, cleanup: ExitStack) -> None:
    """Clear the selection, and make `cleanup` restore it."""
    selection = host.document.CurrentSelection
    if not selection.IsEmpty:
        cleanup.callback(selection.CopyFrom, selection.CreateCopy())
        selection.Clear()


@contextmanager
def apply_temporarily(host: NavisworksAdapter, set_up: Callable[[ExitStack], object]) -> Iterator[None]:
    """Run the block on the scene that `set_up` creates, and leave no step on the undo stack.

    It is undocumented whether Navisworks records the camera, the selection and temporary colors for undo. So
    everything is restored explicitly, and any steps that the setup and the restoration recorded are then rolled back.
    """
    step_labels: list[str] = []

    def run_as_step(name: str, work: Callable[[], object]) -> None:
        with host.open_transaction(label := f"{UNDO_PREFIX}{name}"):
            work()
        if host.get_next_undo_label() == label:
            step_labels.append(label)

    cleanup = ExitStack()
    try:
        run_as_step("Set up a view", lambda: set_up(cleanup))
        yield
    finally:
        run_as_step("Put the view back", cleanup.close)
        while step_labels and host.get_next_undo_label() == step_labels.pop():
            host.document.Rollback()
            host.changes.mark_own_rollback()
