"""Differences between hosts beyond the primitives that they implement. Features test these, never a host's kind."""

from enum import Enum, auto

from nwd_host.contract.status import HostKind


class Capability(Enum):
    ACTIVITY_UI = auto()
    """Has an activity card, and holds its own Record and card settings."""
    INSTALLED_PLUGIN = auto()
    """Runs the installed plug-in, whose build can differ from the gateway's."""
    DYNAMIC_COMMANDS = auto()
    """Its list of commands can change while it runs."""
    NESTED_MODELS = auto()
    """A model file can contain other model files."""
    SHARED_DEFINITIONS = auto()
    """Nodes of one shared definition are hidden together."""
    REVIT_EXPORTS = auto()
    """Opens Revit exports, which state a shared site."""
    CLASH_SKIPS_HIDDEN = auto()
    """A clash run excludes hidden items."""
    REUSABLE_CLASH_RESULTS = auto()
    """A clash result keeps its elements for as long as it keeps its id."""
    CLASH_RESULT_IMPORT = auto()
    """Stores clash results that come from a file."""
    NATIVE_STOREYS = auto()
    """States each element's storey."""
    NATIVE_IFC_IDENTITY = auto()
    """A node's GUID is its IFC GlobalId and its class is its element type, so neither needs a property read."""
    PROPERTY_UNITS = auto()
    """Stores a written property value with its unit."""
    VIEWPOINT_OVERRIDE_EDITS = auto()
    """Can edit the overrides of a saved viewpoint."""
    UNDOABLE_MODEL_CHANGES = auto()
    """Removes or replaces a model as one undo step."""
    SINGLE_MODEL_SAVE = auto()
    """Can save one model of the document as a file."""


HOST_CAPABILITIES: dict[HostKind, frozenset[Capability]] = {
    "navisworks": frozenset(
        {
            Capability.ACTIVITY_UI,
            Capability.INSTALLED_PLUGIN,
            Capability.DYNAMIC_COMMANDS,
            Capability.NESTED_MODELS,
            Capability.SHARED_DEFINITIONS,
            Capability.REVIT_EXPORTS,
            Capability.CLASH_SKIPS_HIDDEN,
            Capability.REUSABLE_CLASH_RESULTS,
        }
    ),
    "ifc": frozenset(
        {
            Capability.CLASH_RESULT_IMPORT,
            Capability.NATIVE_STOREYS,
            Capability.NATIVE_IFC_IDENTITY,
            Capability.PROPERTY_UNITS,
            Capability.VIEWPOINT_OVERRIDE_EDITS,
            Capability.UNDOABLE_MODEL_CHANGES,
            Capability.SINGLE_MODEL_SAVE,
        }
    ),
}
