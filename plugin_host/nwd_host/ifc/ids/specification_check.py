"""Checking one IFC file against one IDS specification."""

from nwd_host.contract.ids import Facet, Finding, Specification, Verdicts
from nwd_host.contract.keys import encode_key_step
from nwd_host.ifc.ids.facets import FacetObservers, Observation
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.source_file import SCHEMA_ERRORS
from nwd_host.ifc.tree import Entity
from nwd_host.server.work_queue import raise_if_cancelled


def check_model(model: IfcModel, model_index: int, specification: Specification) -> Verdicts:
    """Check every entity of `model`, the document's model at `model_index`, to which `specification` applies."""
    observers = FacetObservers(model)
    applicability = list(map(observers.build_observer, specification.applicability))
    requirements = [(facet, str(facet), observers.build_observer(facet)) for facet in specification.requirements]

    def build_finding(entity: Entity, reasons: list[str]) -> Finding:
        position = model.tree.by_entity_id.get(entity.id())
        key = "" if position is None else encode_key_step(model_index) + model.tree.paths[position]
        guid, name = (str(getattr(entity, attribute, None) or "") for attribute in ("GlobalId", "Name"))
        return Finding(key, guid, entity.is_a(), name, reasons)

    passed, failed, not_checkable = 0, [], []
    candidates = {entity.id(): entity for entity in observers.find_candidates(specification.applicability[0])}
    for _, entity in sorted(candidates.items()):
        raise_if_cancelled()
        try:
            if not all(observe(entity).matches for observe in applicability):
                continue
            reasons = [
                f"{label}: {problem[:200]}"
                for facet, label, observe in requirements
                if (problem := _find_problem(facet, observe(entity)))
            ]
        except SCHEMA_ERRORS as error:
            reason = f"Its data breaks the IFC schema ({type(error).__name__})"
            not_checkable.append(build_finding(entity, [reason]))
            continue
        if specification.usage == "prohibited":
            failed.append(build_finding(entity, ["The specification prohibits it"]))
        elif reasons:
            failed.append(build_finding(entity, reasons))
        else:
            passed += 1
    return Verdicts(passed=passed, failed=failed, not_checkable=not_checkable)


def _find_problem(facet: Facet, observation: Observation) -> str | None:
    if facet.cardinality == "required":
        return observation.required_problem
    if facet.cardinality == "optional":
        return observation.optional_problem
    is_present = observation.exists if facet.prohibits_existence else observation.matches
    return "is prohibited" if is_present else None
