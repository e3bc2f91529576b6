"""Page rendering. Every value is escaped, and a page's content security policy allows only its own script."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nwd_gateway.formats.pages.three_library import read_three_script
from nwd_host import __version__

if TYPE_CHECKING:
    import jinja2

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
_THREE_NAME = "three.js"


class _Script(NamedTuple):
    source: str
    hash: str


@cache
def _get_environment() -> jinja2.Environment:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"join_scripts": _join_scripts, "version": __version__}
    environment.filters |= {"base64": _encode_base64, "number": "{:,.0f}".format}
    return environment


@cache
def _join_scripts(*names: str) -> _Script:
    """Concatenate the scripts `names`, which are files in templates/ or the 3D library."""
    from markupsafe import Markup

    source = "\n".join(
        read_three_script() if name == _THREE_NAME else (_TEMPLATE_DIRECTORY / name).read_text("utf-8")
        for name in names
    )
    return _Script(Markup(source), _encode_base64(hashlib.sha256(source.encode()).digest()))


def _encode_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def render_html_page(template: str, **values: object) -> str:
    """Return `template`, a file in templates/, rendered with `values`."""
    return _get_environment().get_template(template).render(**values)


def write_html_page(path: Path, template: str, **values: object) -> None:
    """Render `template`, a file in templates/ that extends page.html, with `values`, and write it to `path`."""
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as page:
        page.writelines(_get_environment().get_template(template).generate(**values))
