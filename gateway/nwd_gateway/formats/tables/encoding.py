"""Decoding a text file that does not declare its encoding."""

from pathlib import Path
from typing import Annotated, NamedTuple

from nwd_host.common.errors import NwdError
from nwd_host.common.text_encoding import UNICODE_ENCODINGS, WINDOWS_CODE_PAGES, detect_encoding

ENCODING_DESCRIPTION = "Of a CSV, e.g. cp1251; detected if omitted"
Encoding = Annotated[str | None, ENCODING_DESCRIPTION]


class DecodedText(NamedTuple):
    text: str
    encoding: str


def read_text(path: Path, encoding: str | None) -> DecodedText:
    """Decode the file at `path` with `encoding`, or with the detected encoding if that is None."""
    content = path.read_bytes()
    name = encoding or detect_encoding(content, UNICODE_ENCODINGS + WINDOWS_CODE_PAGES)
    hint = "Pass the file's encoding, such as encoding=cp1252, or save it as UTF-8."
    if name is None:
        raise NwdError("INVALID_FILE", f"{path.name} holds binary data, not text.", hint)
    try:
        return DecodedText(content.decode(name).removeprefix("\ufeff"), name)
    except UnicodeError as error:
        raise NwdError("INVALID_FILE", f"{path.name} is not valid {name}: {error}.", hint) from None
    except LookupError, ValueError:
        raise NwdError("INVALID_ARGUMENT", f"encoding={name[:40]!r} is not a known text encoding.", hint) from None
