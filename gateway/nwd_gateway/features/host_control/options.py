"""The settings that an agent may read and change."""

from dataclasses import field
from typing import Any

from pydantic import TypeAdapter, ValidationError

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.model.index.levels import find_models_by_name
from nwd_gateway.session.session import Session
from nwd_gateway.session.target import Target
from nwd_host.common.errors import NwdError, find_nearest_names, format_validation_error, join_names
from nwd_host.common.live_settings import CARD_SETTINGS
from nwd_host.common.settings import Settings, Switch
from nwd_host.contract.activity import HostState, ReadHostState, SetSwitch
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.document import ReadDocument
from nwd_host.contract.primitive import Access
from nwd_host.contract.status import HostStatus

_SESSION_OPTIONS = ("time_limit_s", "reference_model")
_RESTRICTED_VALUES = {"read_only": True, "paused": True, "record_calls": True, "bake_suggestions": False}
"""The only value that an agent may set for tool of these options."""
_OPTION_NAMES = (*_SESSION_OPTIONS, *CARD_SETTINGS, *_RESTRICTED_VALUES)


class OptionScope(Result):
    """How long a changed option lasts, and why it could not be saved."""

    lasts: str
    not_saved: str | None = None


class OptionChange(Result):
    """The outcome of setting an option."""

    option: str
    previous: object
    value: object
    scope: OptionScope = field(metadata=INLINE)


def get_option_values(
    session: Session, status: HostStatus | None = None, state: HostState | None = None
) -> dict[str, object]:
    """Return the options of `session` by name. Those in the host's `status` and `state` take precedence."""
    switches = session.switches.get_current()
    values = session.settings.model_dump(include=set(_SESSION_OPTIONS))
    values |= switches.model_dump(include={*CARD_SETTINGS, "bake_suggestions"}) | (state.switches if state else {})
    return values | {
        "read_only": session.access == Access.READ,
        "paused": bool(status and status.paused),
        "record_calls": switches.record_calls or values.get("record_calls", False),
    }


def change_option(session: Session, name: str, text: str) -> OptionChange:
    """Set the option `name` to the value that `text` denotes, in `session` or in its target."""
    name = name.strip().lower()
    if name not in _OPTION_NAMES:
        nearest = find_nearest_names(name, _OPTION_NAMES)[0]
        hint = f"Did you mean {nearest}? The options are: {', '.join(_OPTION_NAMES)}."
        raise NwdError("NOT_FOUND", f"No option has name={name[:60]!r}.", hint)
    value = _parse_option_value(name, text)
    if _RESTRICTED_VALUES.get(name, value) != value:
        raise NwdError(
            "READ_ONLY",
            f"An agent can set {name} only to {str(_RESTRICTED_VALUES[name]).lower()}. Received value={text[:60]!r}.",
            "The user can change it: in the Status window, or in config.json.",
        )
    if ui_target := _find_target_with_activity_ui(session):
        values = get_option_values(session, ui_target.connection.read_status(), ui_target.call(ReadHostState()))
    else:
        values = get_option_values(session)
    scope = _apply_option(session, ui_target, name, value)
    return OptionChange(option=name, previous=values[name], value=value, scope=scope)


def _parse_option_value(name: str, text: str) -> Any:
    try:
        if name == "paused":
            return TypeAdapter(Switch).validate_python(text)
        value = getattr(Settings.model_validate({name: text}), name)
    except ValidationError as error:
        message = f"{format_validation_error(error)} Received value={text[:60]!r}."
        raise NwdError("INVALID_ARGUMENT", message, "nwd_get_host_state shows its value.") from None
    return None if value == "" else value


def _find_target_with_activity_ui(session: Session) -> Target | None:
    if not (session.bound_target or session.targets.list_available()):
        return None
    target = session.get_target()
    return target if target.connection.supports(Capability.ACTIVITY_UI) else None


def _apply_option(session: Session, ui_target: Target | None, name: str, value: Any) -> OptionScope:
    if name in _SESSION_OPTIONS:
        if name == "reference_model" and value:
            _require_model(session, value)
        session.settings = session.settings.model_copy(update={name: value})
        return OptionScope(lasts="this session")
    if name == "read_only":
        _drop_write_access(session)
        return OptionScope(lasts="this session")
    if name == "paused":
        if ui_target is None:
            message = "name='paused' requires Navisworks: other hosts have no Status window in which to resume."
            raise NwdError("UNSUPPORTED", message, "Set read_only instead.")
        ui_target.call(SetSwitch(name=name, value=value))
        return OptionScope(lasts="until the user resumes in the Status window")
    if ui_target and name != "bake_suggestions":
        failure = ui_target.call(SetSwitch(name=name, value=value))
    else:
        failure = session.switches.update(**{name: value})
    return OptionScope(lasts="until exit", not_saved=failure) if failure else OptionScope(lasts="saved")


def _require_model(session: Session, name: str) -> None:
    models = session.read_model().list_models()
    if not find_models_by_name(models, name):
        hint = f"The models are: {join_names(model.name for model in models)}. An empty value restores the default."
        raise NwdError("NOT_FOUND", f"No model matches value={name[:120]!r}.", hint)


def _drop_write_access(session: Session) -> None:
    for file in session.targets.list_available():
        if file.private and session.targets.connect(file).call(ReadDocument()).unsaved_changes:
            message = f"{file.id} has unsaved changes, which a read-only session could never save."
            raise NwdError("UNSAVED_CHANGES", message, "Save them with nwd_save_file first.")
    session.access = session.targets.access = Access.READ
    session.tools = {name: tool for name, tool in session.tools.items() if tool.access == Access.READ}
