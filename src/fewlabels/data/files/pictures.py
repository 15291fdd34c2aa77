"""Decoding pictures upright, in RGB and no larger than needed."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewlabels.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".gif", ".bmp", ".tif", ".tiff")
# Known so that the user can be told. The maintained decoder of HEIC is under the GPL.
UNREAD_SUFFIXES = (
    *(".heic", ".heif", ".hif", ".jxl", ".jp2", ".svg", ".psd", ".dcm", ".ppm", ".pgm", ".tga"),
    *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2"),
)
# Pillow goes by a file's content, and reads many more formats, some of them by running other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")
_END_MARKS = {"JPEG": b"\xff\xd9", "PNG": b"IEND"}
_TAIL_BYTES = 16_384
_DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")


class UnreadablePicture(InputError):
    """A picture that is missing, damaged, too large, or in a format that is not read."""

    def __init__(self, path: str | Path, reason: str) -> None:
        super().__init__(f"the picture {path} {reason}")
        self.path, self.reason = Path(path), reason


def is_picture_path(text: str) -> bool:
    """Whether the text ends as the name of a picture file does. The disk is not consulted."""
    return text.strip().lower().endswith(SUFFIXES + UNREAD_SUFFIXES)


def is_file(path: str | Path) -> bool:
    """Unlike `Path.is_file`, this bears any cell as a path, such as one that is too long for a name."""
    return os.path.isfile(path)  # noqa: PTH113


def open_picture(path: str | Path, size: int) -> "Image":
    """A picture's first frame, upright and in RGB, with white behind whatever is transparent.

    Args:
        path: A JPEG, PNG, WebP, AVIF, GIF, BMP or TIFF file.
        size: The pixels that the shorter side needs. A much larger picture is reduced, to no less than this.

    Raises:
        UnreadablePicture: The file is missing or damaged, or is past Pillow's limit on pixels.
    """
    from PIL import ImageOps

    with _opened(path, size) as picture:
        picture.load()
        ImageOps.exif_transpose(picture, in_place=True)
        rgb = _in_rgb(picture)
    return rgb.reduce(factor) if (factor := min(rgb.size) // (2 * size)) > 1 else rgb


def check_picture(path: str | Path) -> None:
    """Raises `UnreadablePicture` for what a file's two ends show, which is quick but misses some damage."""
    with _opened(path, 1) as picture, Path(path).open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(size - min(size // 4 + 12, size, _TAIL_BYTES))
        if _END_MARKS.get(picture.format or "", b"") not in file.read():
            picture.load()  # it was cut short, or a camera has appended data of its own


def thumbnail(path: str | Path, size: int) -> bytes:
    """A JPEG file of the picture with no metadata, whose longer side has at most `size` pixels."""
    picture = open_picture(path, size)
    picture.thumbnail((size, size))
    picture.info.clear()
    out = io.BytesIO()
    picture.save(out, "JPEG", quality=88)
    return out.getvalue()


@contextmanager
def _opened(path: str | Path, size: int) -> Iterator["Image"]:
    from PIL import Image

    if not is_file(path):
        raise UnreadablePicture(path, "is missing")
    if Path(path).suffix.lower() in UNREAD_SUFFIXES:
        raise UnreadablePicture(path, f"is in the {Path(path).suffix[1:].upper()} format, which is not read")
    try:
        with Image.open(path, formats=_FORMATS) as picture:
            picture.draft("RGB", (size, size))  # a JPEG then decodes at as little as an eighth of its size
            if picture.width * picture.height > (Image.MAX_IMAGE_PIXELS or np.inf):
                raise Image.DecompressionBombError
            yield picture
    except Image.DecompressionBombError as error:
        raise UnreadablePicture(path, "has too many pixels to decode safely") from error
    except Exception as error:  # the decoders raise errors of many types for damaged files
        raise UnreadablePicture(path, "is damaged, or is not a picture") from error


def _in_rgb(picture: "Image") -> "Image":
    from PIL import Image

    if picture.mode in _DEEP_MODES:
        # Pillow would clip these to white. Scanners often use 12 of the 16 bits, so the range is stretched.
        values = np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0)
        values -= min(float(values.min()), 0)
        picture = Image.fromarray((values * (255 / (values.max() or 1))).round().astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert("RGB")
