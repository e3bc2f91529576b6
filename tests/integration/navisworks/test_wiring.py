"""The lists in `nwd_host.navisworks.app` are complete. Its modules can be imported only inside Navisworks."""

FIND_UNLISTED = """
import importlib, pkgutil
from nwd_host.navisworks import app, handlers
from nwd_host.server.adapter import collect_handlers

modules = [importlib.import_module(f"{handlers.__name__}.{m.name}") for m in pkgutil.iter_modules(handlers.__path__)]
watchers = {value for module in modules for name, value in vars(module).items() if name.startswith("watch_")}
unlisted_handlers = collect_handlers(modules).keys() - app._HANDLERS.keys()
[len(watchers), sorted(unlisted_handlers), [watcher.__name__ for watcher in watchers - set(app._DOCUMENT_WATCHERS)]]
"""


def test_every_handler_and_document_watcher_is_listed(agent):
    watcher_count, unlisted_handlers, unlisted_watchers = agent.call("send_code", code=FIND_UNLISTED)["result"]
    assert watcher_count > 0
    assert (unlisted_handlers, unlisted_watchers) == ([], [])
