"""The arguments and ids of openings. Unlike the rest of the package, this module loads no geometry library."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from nwd_gateway.core.arguments import ArgumentGroup
from nwd_gateway.core.quantities import Length
from nwd_host.common.errors import NwdError

OpeningStatus = Literal["new", "reopened", "approved", "rejected", "closed"]

ID_PREFIX = "OP-"
_MAX_LENGTH_M = 2.0


def _check_length(length: float) -> float:
    if not 0 <= length <= _MAX_LENGTH_M:
        raise ValueError(f'expected 0 to {_MAX_LENGTH_M:g} m; received {length:g} m. Write millimetres as "50 mm"')
    return length


class OpeningSizing(ArgumentGroup):
    """A field that is None takes the value of the last export, or else that of `Sizing`."""

    margin: Annotated[Length, AfterValidator(_check_length)] | None = Field(
        None, description="Around each service in an opening; as last exported, or 50 mm"
    )
    merge_distance: Annotated[Length, AfterValidator(_check_length)] | None = Field(
        None, description="Nearer openings become one; as last exported, or 100 mm"
    )

    def require_unset(self) -> None:
        """Raise INVALID_ARGUMENT if a field is set, for an export of anything but openings."""
        if received := ", ".join(f"{name}={value:g}" for name, value in self if value is not None):
            raise NwdError("INVALID_ARGUMENT", f"Received {received}, which requires content='openings'.")
