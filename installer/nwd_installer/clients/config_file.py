"""A client's configuration file: reading the nwd-mcp entry, and replacing it without any other change."""

import codecs
import tomllib
from datetime import datetime
from pathlib import Path
from typing import Any

import tomlkit

from nwd_host.common.atomic_file import is_read_only, replace_atomically
from nwd_host.common.errors import NwdError
from nwd_installer.clients import json_text

ENTRY_NAME = "nwd-mcp"

Entry = dict[str, Any]

_MAX_FILE_BYTES = 64 * 1024 * 1024


class ConfigFile:
    def __init__(self, path: Path, section: str, *, comments: bool = False) -> None:
        # A symbolic link into a dotfiles directory must be preserved.
        self.path = path.resolve()
        self._section = section
        self._comments = comments
        self._is_toml = path.suffix == ".toml"
        self._original = self._read()
        if self._original.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise self._build_error("it is saved as UTF-16, and the client needs UTF-8")
        try:
            self._text = self._original.decode("utf-8-sig")
            if not self._is_toml and not json_text.blank_comments(self._text).strip():
                self._text += "\n{}\n" if self._text.strip() else "{}\n"
            self._content = self._parse(self._text)
        except UnicodeDecodeError:
            raise self._build_error("it is not UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise self._build_error(str(error)) from None

    @property
    def entry(self) -> Entry | None:
        entry: Entry | None = (self._content.get(self._section) or {}).get(ENTRY_NAME)
        return entry

    def write_entry(self, entry: Entry, *, private: bool = False) -> Path | None:
        """Store `entry`, readable only by the user if `private`. Return the backup's path, or None for a new file."""
        text = self._render_with_entry(entry)
        servers = (self._content.get(self._section) or {}) | {ENTRY_NAME: entry}
        try:
            is_exact = self._parse(text) == self._content | {self._section: servers}
        except ValueError:
            is_exact = False
        if not is_exact:
            raise self._build_error("the nwd-mcp entry cannot be added without changing other content")
        if is_read_only(self.path):
            raise self._build_error("it is read-only")
        backup = self._create_backup() if self.path.exists() else None
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with replace_atomically(self.path, private=private or not backup) as temporary_path:
            temporary_path.write_bytes(codecs.BOM_UTF8 * self._original.startswith(codecs.BOM_UTF8) + text.encode())
            if self._read() != self._original:
                raise NwdError(
                    "HOST_BUSY", f"{self.path} was modified concurrently.", "Close the client and try again."
                )
        return backup

    def _read(self) -> bytes:
        try:
            if self.path.stat().st_size > _MAX_FILE_BYTES:
                raise self._build_error("it is larger than 64 MiB")
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise self._build_error(str(error.strerror)) from None

    def _parse(self, text: str) -> dict[str, Any]:
        content = tomllib.loads(text) if self._is_toml else json_text.parse_json(text, comments=self._comments)
        node = content
        for name, child_key in (("the file", self._section), (self._section, ENTRY_NAME), (ENTRY_NAME, "")):
            if not isinstance(node, dict):
                raise ValueError(f"{name} is not an object")
            node = {} if node.get(child_key) is None else node[child_key]
        return dict(content)

    def _render_with_entry(self, entry: Entry) -> str:
        if not self._is_toml:
            return json_text.set_member(self._text, [self._section, ENTRY_NAME], entry)
        document = tomlkit.parse(self._text)
        table = document.setdefault(self._section, tomlkit.table(is_super_table=True)).setdefault(ENTRY_NAME, {})
        for key in [key for key in table if key not in entry]:
            del table[key]
        table.update({key: value for key, value in entry.items() if table.get(key) != value})
        text = tomlkit.dumps(document)
        return text.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in self._text else text

    def _create_backup(self) -> Path:
        backup = self.path.with_name(f"{self.path.name}.{datetime.now():%Y%m%d-%H%M%S-%f}.bak")
        # The file may hold other servers' keys.
        with replace_atomically(backup, private=True) as temporary_path:
            temporary_path.write_bytes(self._original)
        return backup

    def _build_error(self, reason: str) -> NwdError:
        message = f"{self.path} was not modified: {reason}."
        return NwdError("INVALID_FILE", message, "Correct the file, or add the entry that --dry-run shows by hand.")
