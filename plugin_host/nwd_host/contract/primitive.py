"""The base classes of primitives. A primitive is a request model that declares its result type and access level.

The gateway's client and the host's dispatcher are both generic over these classes.
"""

from enum import IntEnum
from functools import cache
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, TypeAdapter

Point = tuple[float, float, float]
"""In meters and world coordinates, like every length in the contract."""

Box = tuple[float, float, float, float, float, float]
"""The minimum x, y, z and then the maximum x, y, z."""


class Access(IntEnum):
    READ = 0
    VIEW = 1
    WRITE = 2


class Message(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, ser_json_bytes="base64", val_json_bytes="base64"
    )


class Primitive[R](Message):
    access: ClassVar[Access]
    immediate: ClassVar[bool] = False
    """Handled on the listener thread, even while the host's thread is blocked. Must not access the document."""
    needs_document: ClassVar[bool] = True


class Read[R](Primitive[R]):
    access = Access.READ


class View[R](Primitive[R]):
    """Changes only what is on screen."""

    access = Access.VIEW


class Write[R](Primitive[R]):
    """A change that is not an undo step, such as opening or saving a file."""

    access = Access.WRITE


class Edit[R](Write[R]):
    """A change to the document. It is sent only inside `ApplyEdits`."""


@cache
def get_result_codec(primitive: type[Primitive[Any]]) -> TypeAdapter[Any]:
    """Return the validator and serializer of the result type of `primitive`: the `R` of its base `Read[R]`."""
    for base in primitive.__mro__:
        if arguments := base.__pydantic_generic_metadata__["args"]:  # type: ignore[attr-defined]
            return TypeAdapter(arguments[0])
    raise TypeError(f"{primitive.__name__} declares no result type")
