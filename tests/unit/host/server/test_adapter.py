from types import ModuleType

from nwd_host.contract.document import CountSelection, ReadDocument
from nwd_host.server.adapter import Handler, collect_handlers, handler


def test_only_the_marked_functions_of_the_listed_modules_are_collected():
    @handler
    def count_selection(host, request: CountSelection):
        return 3

    def read_document(host, request: ReadDocument):
        raise AssertionError

    module = ModuleType("subject")
    vars(module).update(count_selection=count_selection, read_document=read_document, LIMIT=3)
    assert collect_handlers([module]) == {"CountSelection": Handler(CountSelection, count_selection)}
    assert collect_handlers([]) == {}
    assert count_selection(None, CountSelection()) == 3
