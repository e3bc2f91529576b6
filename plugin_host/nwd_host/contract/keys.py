"""Item keys. A key is a compact encoding of an item's path: its model's index, then each child index.

Keys sort in tree order and a descendant's key starts with its ancestor's, so no host needs a table of items. An item's
public id is the tree revision followed by its key, so an old id can never resolve to another element.
"""

from collections.abc import Iterable

Key = str

_DIGITS = "0123456789abcdefghijklmnopqrstuv"
_LONG_STEPS = "wxyz"  # followed by 2, 3, 4 or 5 digits


def encode_key_step(child_index: int) -> str:
    """Return the key segment of `child_index`: one base-32 digit, or a length marker and 2 to 5 digits."""
    if child_index < 32:
        return _DIGITS[child_index]
    width = (child_index.bit_length() + 4) // 5
    digits = (_DIGITS[(child_index >> shift) & 31] for shift in range(5 * width - 5, -1, -5))
    return _LONG_STEPS[width - 2] + "".join(digits)


def encode_key(path: Iterable[int]) -> Key:
    """Return the key of `path`: the model's index, followed by child indexes."""
    return "".join(map(encode_key_step, path))


def decode_key(key: Key) -> list[int]:
    """Return the model's index and the child indexes of `key`. Raise ValueError if `key` is malformed."""
    if not key.isalnum():
        raise ValueError(f"{key!r} is not an item key")
    path, offset = [], 0
    while offset < len(key):
        long_step = _LONG_STEPS.find(key[offset])
        start, offset = (offset, offset + 1) if long_step < 0 else (offset + 1, offset + long_step + 3)
        path.append(int(key[start:offset], 32))
    if not path or encode_key(path) != key:
        raise ValueError(f"{key!r} is not an item key")
    return path


def get_key_lineage(key: Key) -> list[Key]:
    """Return the keys from the model's root down to `key`, inclusive."""
    path = decode_key(key)
    return [encode_key(path[: depth + 1]) for depth in range(len(path))]


def get_subtree_end(key: Key) -> str:
    """Return a string that sorts after every descendant of `key` and before the next key in tree order."""
    return key + "~"
