"""Parsing of untrusted XML without external access, and serialization of arbitrary text as XML."""

import re

from lxml import etree

from nwd_host.common.errors import NwdError

Node = etree._Element

XML_SIZE_LIMIT = 512 * 2**20
ELEMENT_LIMIT = 20_000_000
"""An element takes over 100 bytes of memory, and as few as 4 in the file."""

_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def parse_xml(content: bytes, name: str) -> Node:
    """Return the root element of `content`, without comments. Errors refer to the file as `name`.

    libxml2 limits the nesting depth (256) and the expansion of entities.
    """
    # In UTF-16 a zero byte separates the two characters of an end tag.
    if len(content) > 4 * ELEMENT_LIMIT and (
        content.count(b"<") - content.count(b"</") - content.count(b"<\0/") > ELEMENT_LIMIT
    ):
        raise NwdError("INVALID_FILE", f"{name} has more than {ELEMENT_LIMIT:,} elements.", "Split the file.")
    parser = etree.XMLParser(resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise NwdError("INVALID_FILE", f"{name} is not well-formed XML: {error.msg}.", "Export it again.") from None


def serialize_xml(root: Node) -> bytes:
    """Return `root` as an indented UTF-8 document with an XML declaration."""
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)


def get_local_name(node: Node) -> str:
    """Return the tag of `node` without its namespace."""
    return str(node.tag).rpartition("}")[2]


def sanitize_xml_text(text: str) -> str:
    """Return `text` with each character that XML forbids replaced by U+FFFD."""
    return _INVALID_XML_CHARACTERS.sub("\ufffd", text)
