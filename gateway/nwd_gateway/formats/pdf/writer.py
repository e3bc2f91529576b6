"""The PDF writer. A template reads its values as JSON, so users' text is never parsed as markup."""

import json
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from nwd_host.common.errors import NwdError

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
_MISSING_GLYPH = re.compile(r'the text [`"]+(.+?)[`"]+ could not be displayed')


def write_pdf(path: Path, template: str, values: Mapping[str, object], images: Mapping[str, bytes]) -> list[str]:
    """Typeset `template`, a file in templates/, and write it to `path`. Return the texts that no installed font has.

    The template reads `values` from values.json, and each of `images` from the file that its key names.
    """
    import typst

    from nwd_gateway.formats.text_bitmaps import load_fonts

    with tempfile.TemporaryDirectory(prefix="nwd-pdf-") as directory:
        files = {
            **{source.name: source.read_bytes() for source in _TEMPLATE_DIRECTORY.iterdir()},
            "values.json": json.dumps(values, ensure_ascii=False).encode(errors="replace"),
            **images,
        }
        for name, content in files.items():
            Path(directory, name).write_bytes(content)
        compiler = typst.Compiler(str(Path(directory, template)), root=directory, font_paths=load_fonts())
        missing_texts: list[str] = []
        try:
            try:
                # Only PDF/A reports missing glyphs; a plain PDF prints boxes for them silently.
                pdf = compiler.compile(pdf_standards="a-2b")
            except typst.TypstError as error:
                missing_texts = list(dict.fromkeys(_MISSING_GLYPH.findall(error.diagnostic)))
                pdf = compiler.compile()
        except typst.TypstError as error:
            raise NwdError("HOST_ERROR", f"The PDF could not be typeset: {error.message[:300]}") from None
    assert isinstance(pdf, bytes)
    path.write_bytes(pdf)
    return missing_texts
