"""Bounding boxes."""

from nwd_host.contract.bulk_reads import BoxSlice, ReadBoxes
from nwd_host.ifc.host import IfcHost
from nwd_host.server.adapter import handler


@handler
def read_boxes(host: IfcHost, request: ReadBoxes) -> BoxSlice:
    """Return the world bounding box, in metres, of each item in `request.keys`."""
    from nwd_host.ifc.geometry.boxes import compute_boxes

    return BoxSlice(boxes=compute_boxes([host.document.get_item(key) for key in request.keys]))
