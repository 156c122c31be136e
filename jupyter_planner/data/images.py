"""Figures and image files, made small enough to send to a model."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import PlannerError
from ..plan.model import Output

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff"})
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MOST_PIXELS = 80_000_000
_LARGEST_PNG = 250_000
"""Bytes. A larger one is a photograph or a dense plot, which JPEG holds in less."""

Source = Path | str
"""An image's file, or its bytes in base64, as a cell's output has them."""


@dataclass(frozen=True)
class Image:
    url: str
    """A `data:` URL. It has the pixels alone, and none of the file's metadata."""
    size: tuple[int, int]
    """The width and height of the original."""


def images_in(outputs: Sequence[Output]) -> tuple[Source, ...]:
    """The bitmaps that these outputs show, in order."""
    found = []
    for output in outputs:
        data = output.get("data", {})
        if kind := next((kind for kind in _MEDIA_TYPES if kind in data), None):
            found.append("".join(data[kind]))
    return tuple(found)


def scaled_down(source: Source, pixels: int) -> Image:
    """The image on white, with no side longer than `pixels`. Raises `PlannerError` if it is bad."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        file = source if isinstance(source, Path) else io.BytesIO(base64.b64decode(source))
        with Pillow.open(file, formats=_FORMATS) as original:
            size = original.size
            if size[0] * size[1] > _MOST_PIXELS:
                raise PlannerError(f"The image has {size[0]} x {size[1]} pixels, too many to read.")
            image = (ImageOps.exif_transpose(original) or original).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError):
        raise PlannerError("The image cannot be read. It is damaged, or not an image.") from None
    image.thumbnail((pixels, pixels), Pillow.Resampling.LANCZOS)
    page = Pillow.new("RGB", image.size, "white")
    page.paste(image, mask=image)
    for kind in ("png", "jpeg"):
        page.save(saved := io.BytesIO(), kind)
        if saved.tell() <= _LARGEST_PNG:
            break
    return Image(f"data:image/{kind};base64,{base64.b64encode(saved.getvalue()).decode()}", size)
