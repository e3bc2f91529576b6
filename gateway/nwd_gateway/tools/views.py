"""The `views` toolset."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from pydantic import Field

from nwd_gateway.core.pagination import Page
from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.clash_reports.images import find_level_pins
from nwd_gateway.features.views import display, viewpoints
from nwd_gateway.features.views.composition import CameraArgument, Framing
from nwd_gateway.session.session import Session
from nwd_gateway.storage.user_files import Overwrite, resolve_output_file
from nwd_host.contract.primitive import Access
from nwd_host.contract.views import Pixels

IMAGE_EXTENSIONS = (".png",)


@tool(core=True)
def list_viewpoints(session: Session, page: Page, folder: str | None = None) -> Reply:
    """List saved viewpoints and their folders."""
    return build_reply(viewpoints.list_viewpoints(session.read_model(), page, folder))


@tool(core=True)
def get_current_viewpoint(
    session: Session, name: Annotated[str | None, "Read this saved viewpoint instead"] = None
) -> Reply:
    """The camera and section on screen."""
    model = session.read_model()
    return build_reply(
        viewpoints.describe_saved_viewpoint(model, name) if name else viewpoints.describe_current_view(model)
    )


@tool(Access.WRITE, core=True)
def goto_viewpoint(session: Session, name: Annotated[str, "Name, path or id"]) -> Reply:
    """Recall a saved viewpoint, with the hidden items and colours that it holds."""
    return build_reply(viewpoints.go_to_viewpoint(session.read_model(), name))


@tool(Access.WRITE, core=True, destructive=True)
def save_viewpoint(
    session: Session,
    name: Annotated[str, "Or Folder/Name"],
    overrides: Annotated[bool, "With hidden items and colours"] = True,
    overwrite: bool = False,
) -> Reply:
    """Save the current camera and section as a viewpoint."""
    return build_reply(
        viewpoints.save_current_view(session.read_model(), name, overrides=overrides, overwrite=overwrite)
    )


@tool(Access.VIEW)
def set_view(session: Session, framing: Framing, camera: CameraArgument | None = None) -> Reply:
    """Move the user's camera and section. No arguments: zoom to everything."""
    return build_reply(display.set_view(session.read_model(), framing, camera))


@tool(core=True, mixed=True, destructive=True)
def capture_image(
    session: Session,
    framing: Framing,
    groups: Annotated[Sequence[display.ColorGroup], Field(max_length=50), "More items, a colour each"] = (),
    others: display.OtherItemsMode = "ghost",
    width: Pixels = 1280,
    height: Pixels = 720,
    max_kb: Annotated[int, Field(ge=10)] = 500,
    pins: Annotated[bool, "Pin open issues on a level's plan"] = True,
    path: Annotated[str | None, "Write this .png file"] = None,
    overwrite: Overwrite = False,
) -> Reply:
    """A picture of the current view, or of item_ids highlighted. Leaves the user's view as it is."""
    can_write = session.access >= Access.WRITE
    file = resolve_output_file(path, IMAGE_EXTENSIONS, overwrite=overwrite) if path is not None and can_write else None
    max_bytes = max_kb * 750 - 3  # max_kb limits the base64 encoding
    model, request = session.read_model(), display.ImageRequest(groups, others, (width, height), max_bytes, file)
    find_pins = partial(find_level_pins, model, framing.item_ids) if pins else None
    reply = build_reply(display.capture_image(model, framing, request, find_pins))
    return reply if path is None or can_write else reply | {"read_only_enforced": True}
