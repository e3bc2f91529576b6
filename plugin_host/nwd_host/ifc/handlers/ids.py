"""IDS checks."""

from nwd_host.common.errors import NwdError
from nwd_host.contract.ids import CheckSpecification, Verdicts
from nwd_host.ifc.host import IfcHost
from nwd_host.server.adapter import handler


@handler
def check_specification(host: IfcHost, request: CheckSpecification) -> Verdicts:
    """Check the model at the index `request.model` against `request.specification`."""
    from nwd_host.ifc.ids.specification_check import check_model

    if not 0 <= request.model < len(host.document.models):
        raise NwdError("NOT_FOUND", f"The document has no model with the index {request.model}.")
    return check_model(host.document.models[request.model], request.model, request.specification)
