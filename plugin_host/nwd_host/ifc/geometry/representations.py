"""Selection of the shape representations that are a product's body."""

from nwd_host.ifc.tree import Entity

_NON_BODY_IDENTIFIERS = frozenset(
    {"annotation", "axis", "box", "clearance", "cog", "footprint", "lighting", "profile", "reference", "surveypoints"}
)


def get_bodies(product: Entity) -> list[Entity]:
    """Return the `Body` representations of `product` in one context, or else its first other 3D representation."""
    shape = product.get_argument(6)
    bodies, substitutes = [], []
    for representation in (shape and shape.get_argument(2)) or ():
        identifier = (representation.get_argument(1) or "").lower()
        if identifier == "body":
            bodies.append(representation)
        elif identifier not in _NON_BODY_IDENTIFIERS and representation.is_a() == "IfcShapeRepresentation":
            substitutes.append(representation)
    if len(candidates := bodies or substitutes) < 2:
        return candidates
    first = min(candidates, key=_is_drawing)
    return [body for body in bodies if body.get_argument(0) == first.get_argument(0)] or [first]


def _is_drawing(representation: Entity) -> bool:
    context = representation.get_argument(0)
    is_model_view = getattr(context, "TargetView", None) in (None, "MODEL_VIEW")
    return not is_model_view or getattr(context, "ContextType", None) == "Plan"
