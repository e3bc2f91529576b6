"""Small mutations of a valid file. They follow its format, so that the result passes the parser's first check."""

import copy
import gzip
import io
import json
import re
import zipfile

from lxml import etree

_VALUES = [
    *("", " ", "0", "-1", "2", "nan", "inf", "1e308", "1e999", "1e-320", "9" * 30, "9" * 5000, "1,5", "²", "٣", "true"),
    *("x" * 300, "/", "a/", "(", "[a", "a{99999999999}", "%s", "İ", "\n", '"', "0001-01-01T00:00:00+14:00"),
    *("9999-12-31T23:59:59-14:00", "31/31/2027", "1:1e999", "[nwd-mcp] {", '[nwd-mcp] {"priority":1e99,"due":"x"}'),
]
_JSON_VALUES = [None, True, -1, 2**70, 1e308, "", "x", "\0", [], {}, [[]], [None], "AAAA"]


def mutate_file(content, name, rng):
    """Return `content`, the bytes of a file called `name`, with a mutation drawn from `rng`."""
    if rng.random() < 0.15:
        return _mutate_bytes(content, rng)
    if content.startswith(b"PK"):
        return _mutate_archive(content, rng)
    if name.endswith(".gz"):
        lines = gzip.decompress(content).splitlines()
        index = rng.randrange(len(lines))
        lines[index] = _mutate_json(lines[index], rng)
        return gzip.compress(b"\n".join(lines) + b"\n")
    first_byte = content.lstrip()[:1]
    return {b"<": _mutate_xml, b"{": _mutate_json}.get(first_byte, _mutate_delimited_text)(content, rng)


def _mutate_bytes(content, rng):
    offset = rng.randrange(len(content) + 1)
    if content.startswith(b"PK") and rng.random() < 0.7:
        offset = rng.choice([match.start() for match in re.finditer(b"PK", content)]) + rng.randrange(4, 46)
    tail = rng.choice([b"", content[offset + 8 :], *[rng.randbytes(1) + content[offset + 1 :]] * 4])
    return content[:offset] + tail


def _mutate_archive(content, rng):
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(output, "w") as archive:
        mutated_name = rng.choice(source.namelist())
        for name in source.namelist():
            if name != mutated_name:
                archive.writestr(name, source.read(name))
            elif rng.random() < 0.9:
                archive.writestr(name, mutate_file(source.read(name), name, rng))
    return output.getvalue()


def _mutate_xml(content, rng):
    root = etree.fromstring(content)
    nodes = list(root.iter("{*}*"))
    for _ in range(rng.choice([1, 1, 3])):
        # Choose the tag first, or the most frequent tag would get nearly all mutations.
        tag = rng.choice(sorted({node.tag for node in nodes}))
        node, roll = rng.choice([node for node in nodes if node.tag == tag]), rng.random()
        if roll < 0.2 and node.getparent() is not None:
            node.getparent().remove(node)
        elif roll < 0.3:
            rng.choice(nodes).append(copy.deepcopy(node))
        elif roll < 0.4 and node.attrib:
            del node.attrib[rng.choice(node.keys())]
        elif node.attrib and (roll < 0.8 or not (node.text or "").strip()):
            node.set(rng.choice(node.keys()), rng.choice(_VALUES))
        else:
            node.text = rng.choice(_VALUES)
    return etree.tostring(root)


def _mutate_json(content, rng):
    container = root = json.loads(content)
    while container:
        key = rng.choice(list(container) if isinstance(container, dict) else range(len(container)))
        if container[key] and isinstance(container[key], dict | list) and rng.random() < 0.9:
            container = container[key]
            continue
        if rng.random() < 0.2:
            del container[key]
        else:
            container[key] = rng.choice(_JSON_VALUES)
        break
    return json.dumps(root).encode()


def _mutate_delimited_text(content, rng):
    """Replace fields of CSV or IFC text."""
    parts = re.split(rb"([,\n()])", content)
    for _ in range(rng.choice([1, 1, 3])):
        index = rng.randrange(len(parts))
        parts[index] = rng.choice([rng.choice(_VALUES).encode(), rng.choice(parts), b"$", b"\0"])
    return b"".join(parts)
