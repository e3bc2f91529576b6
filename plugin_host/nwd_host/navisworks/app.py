"""The wiring of the Navisworks adapter: its handler modules and its document watchers.

`boot` imports this module, and with it every handler, off the UI thread.
"""

from nwd_host.navisworks.adapter import DocumentWatcher, NavisworksAdapter
from nwd_host.navisworks.handlers import (
    bulk_reads,
    candidates,
    clash,
    commands,
    custom_properties,
    files,
    grids,
    item_queries,
    loaded_files,
    meshes,
    override_transfer,
    quantification,
    save,
    saved_items,
    schedule,
    scripts,
    selection,
    sets,
    viewpoints,
    views,
    visibility,
    window,
)
from nwd_host.server.adapter import collect_handlers

_HANDLERS = collect_handlers(
    [
        bulk_reads,
        candidates,
        clash,
        commands,
        custom_properties,
        files,
        grids,
        item_queries,
        loaded_files,
        meshes,
        override_transfer,
        quantification,
        save,
        saved_items,
        schedule,
        scripts,
        selection,
        sets,
        viewpoints,
        views,
        visibility,
        window,
    ]
)

_DOCUMENT_WATCHERS: list[DocumentWatcher] = [
    candidates.watch_candidate_cache,
    clash.watch_clash_tests,
    grids.watch_grids,
    item_queries.watch_match_cache,
    loaded_files.watch_loaded_files,
    save.watch_document_file,
    saved_items.watch_id_aliases,
    schedule.watch_tasks,
    sets.watch_sets,
    viewpoints.watch_viewpoints,
    views.watch_view,
]


def create_adapter() -> NavisworksAdapter:
    """Create the adapter and attach it to the active document. Call it on the UI thread."""
    return NavisworksAdapter(_HANDLERS, _DOCUMENT_WATCHERS)
