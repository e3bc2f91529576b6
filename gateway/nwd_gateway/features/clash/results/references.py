"""The item reference `clash:<id>`: the elements of a result, or of all the results of a group."""

from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.clash_filter import find_clashes_by_id
from nwd_gateway.features.clash.results.records import flatten_clashes
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.resolvers import ClashSides
from nwd_host.common.errors import NwdError
from nwd_host.contract.keys import Key


def resolve_clash_sides(model: Model, text: str) -> ClashSides:
    """Return the sides of the clash or group whose id is `text`. Resolved members count only if all are resolved."""
    clashes = find_clashes_by_id(flatten_clashes(loader.load_named_results(model)), [text])
    clashes = [clash for clash in clashes if clash.status != "resolved"] or clashes
    a, b = ([key for key in dict.fromkeys(getattr(clash, side).key for clash in clashes) if key] for side in "ab")
    if not a and not b:
        raise NwdError("NOT_FOUND", "The elements of that clash are in no open model.", "nwd_get_clashes names them.")
    return ClashSides(a, b, [clash.point for clash in clashes])


def resolve_clash_reference(model: Model, text: str) -> list[Key]:
    """Return the keys of both sides of the clash or group whose id is `text`."""
    sides = resolve_clash_sides(model, text)
    return [*sides.a, *sides.b]
