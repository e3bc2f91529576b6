"""The logo of a report."""

import io

from nwd_gateway.storage.user_files import resolve_input_file
from nwd_host.common.errors import NwdError

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".gif": "GIF", ".bmp": "BMP", ".webp": "WEBP"}
_SIZE_LIMIT = 20 * 2**20
_PIXEL_LIMIT = 50_000_000
_MAX_SIZE_PX = (900, 330)


def read_logo(path: str) -> bytes:
    """Read the image file at `path`, and return it as an upright PNG of at most print resolution."""
    import PIL.Image
    import PIL.ImageOps

    file = resolve_input_file(path, _FORMATS, _SIZE_LIMIT)
    try:
        with PIL.Image.open(file, formats=list(_FORMATS.values())) as source:
            if source.width * source.height > _PIXEL_LIMIT:
                raise PIL.Image.DecompressionBombError
            logo = PIL.ImageOps.exif_transpose(source).convert("RGBA")
    except PIL.Image.DecompressionBombError:
        raise NwdError("INVALID_FILE", f"logo {file.name} has more than {_PIXEL_LIMIT:,} pixels.") from None
    except OSError, SyntaxError, ValueError:
        raise NwdError("INVALID_FILE", f"logo {file.name} is not a readable image.", "Save it as PNG.") from None
    logo.thumbnail(_MAX_SIZE_PX)
    # The source's color profile may be for another mode, such as CMYK.
    logo.save(output := io.BytesIO(), "PNG", icc_profile=None)
    return output.getvalue()
