"""The one version check of every stored format."""

from nwd_host.common.errors import NwdError


def check_format_version(
    source: str, stored_version: int, supported_version: int, hint: str = "Update nwd-mcp."
) -> None:
    """Raise INVALID_FILE with `hint` if `stored_version`, that of the file `source`, exceeds `supported_version`."""
    if stored_version > supported_version:
        raise NwdError(
            "INVALID_FILE",
            f"A newer version of nwd-mcp wrote {source}: its format version is {stored_version}, "
            f"and this version reads up to {supported_version}.",
            hint,
        )
