"""Our processes rarely run the cycle collector, so large objects must be freed by reference counting."""

import gc
import weakref
from contextlib import closing

from nwd_gateway.server.app import create_session
from nwd_gateway.server.dispatch import call_tool
from nwd_host.common.settings import Settings

CALLS = {
    "get_model_statistics": {},
    "summarize_items": {"group_by": "level", "measures": "sum:*::NetVolume"},
    "list_properties": {},
    "query": {"sql": "SELECT count(*) FROM items"},
    "save_clash_test": {"name": "Hard", "a": "model:structure", "b": "model:services"},
    "run_clash_tests": {},
    "group_clashes": {},
    "capture_image": {},
    "check_federation": {},
    "set_properties": {"item_ids": "element:100001", "values": {"Review::By": "AB"}},
    "find_items": {"filters": {"property": "Review::By", "value": "AB"}},
}
COUNT_MODELS = """
import gc
sum(type(instance).__name__ in ("IfcModel", "ModelTree", "Engine") for instance in gc.get_objects())
"""


def test_a_closed_document_leaves_nothing_large_in_gateway_or_host(building):
    with closing(create_session(Settings(target="ifc"))) as session:

        def call(tool, **arguments):
            outcome = call_tool(session, f"nwd_{tool}", arguments)
            assert not outcome.failed, outcome.text
            return outcome.body

        call("open_file", path=str(building.structure))
        call("import_model", path=str(building.services))
        call("send_code", code="import gc; gc.disable()")
        gc.disable()
        try:
            indexes = []
            for tool, arguments in CALLS.items():
                call(tool, **arguments)
                indexes.append(weakref.ref(session.read_model().get_index()))
            call("open_file", path=str(building.services), discard_changes=True)
            call("get_model_statistics")
            assert not any(reference() for reference in indexes)
        finally:
            gc.enable()
        assert call("send_code", code=COUNT_MODELS)["result"] == 2
