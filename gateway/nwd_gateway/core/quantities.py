"""Arguments that are numbers with an optional unit: `2.5`, `"50 mm"`, `"2 ft"`."""

from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

from nwd_host.contract.units import parse_quantity


def _parse_length(value: object) -> object:
    if not isinstance(value, str):
        return value
    quantity = parse_quantity(value)
    if quantity is None or quantity.unit not in (None, "m"):
        raise ValueError('expected a length in metres, or with its unit, such as "50 mm" or "2 ft"')
    return quantity.number


Length = Annotated[
    float, BeforeValidator(_parse_length), WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number"}]})
]
"""An argument in metres that may be written with another unit."""
