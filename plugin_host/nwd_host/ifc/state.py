"""The immutable state of an IFC host's document."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from pydantic import ValidationError
from pydantic_core import to_json

from nwd_host.common.errors import NwdError, format_validation_error
from nwd_host.contract.primitive import Message
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.versions import Version


class Section(Message):
    """One subject's part of the project file, such as the sets. Every field has a default.

    A section is immutable: store a new one with `put_section`, so that an undo step is a copy of one dict. Reuse the
    objects of unchanged parts, because the recovery file stores only the parts whose identity changed.
    """

    section_name: ClassVar[str]
    advances_revision: ClassVar[bool] = True
    """False for visibility and appearance, on which no edit's expected revisions depend."""


class StoredSection:
    """A section as JSON text from a file. It is parsed on demand, and saved unchanged unless it is replaced."""

    advances_revision = True

    def __init__(self, text: bytes) -> None:
        self.text = text
        self._parsed: Section | None = None

    def parse_as[S: Section](self, section_class: type[S]) -> S:
        """Return the section as an instance of `section_class`. Raise INVALID_FILE if it does not validate."""
        if not isinstance(self._parsed, section_class):
            try:
                self._parsed = section_class.model_validate_json(self.text)
            except ValidationError as error:
                message = (
                    f"The project file's {section_class.section_name} cannot be read. {format_validation_error(error)}"
                )
                raise NwdError("INVALID_FILE", message, "Upgrade nwd-mcp, or open an earlier copy.") from None
        return self._parsed


Sections = dict[str, Section | StoredSection]


def store_sections(json_sections: Mapping[str, object]) -> Sections:
    """Wrap the decoded JSON values `json_sections`, by section name, for parsing on demand."""
    return {name: StoredSection(to_json(section)) for name, section in json_sections.items()}


def serialize_section(section: Section | StoredSection) -> bytes:
    """Return `section` as JSON."""
    return section.text if isinstance(section, StoredSection) else section.__pydantic_serializer__.to_json(section)


class DocumentState(NamedTuple):
    models: tuple[IfcModel, ...]
    versions: tuple[Version, ...]
    """The version of each of `models`."""
    sections: Sections

    @classmethod
    def from_models(cls, models: tuple[IfcModel, ...], sections: Sections) -> DocumentState:
        """Commit the edits of `models`, and return their state with `sections`."""
        return cls(models, tuple(model.commit_edits() for model in models), sections)

    @property
    def tree_signature(self) -> list[tuple[IfcModel, str]]:
        """A value that is equal for two states with the same tree."""
        return [(model, version.geometry_hash) for model, version in zip(self.models, self.versions, strict=True)]
