"""Encoding pixels in the format that a file name asks for, with the photo's profile and DPI."""

import dataclasses
import io
import numbers
import os
import struct
import zlib
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from PIL import Image

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.files import IMAGE_SUFFIXES, PathLike, check_writable, write_atomically
from deeplab_matting.imaging.photo import PLAIN, Encoding, describe_size, quantize

Target = PathLike | IO[bytes]


@dataclasses.dataclass(frozen=True)
class Format:
    """What a file format can hold. `bits` is the most for each channel."""

    name: str
    transparency: bool = True
    lossless: bool = True
    bits: int = 8
    longest_side: int = 2**31
    has_quality: bool = False


_TIFF, _JPEG = (
    Format("TIFF", bits=16),
    Format("JPEG", False, False, longest_side=65500, has_quality=True),
)
FORMATS = {
    ".png": Format("PNG", bits=16, longest_side=10**6),
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".webp": Format("WEBP", longest_side=16383, has_quality=True),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
}


def format_of(path: PathLike, channels: int, shape: tuple[int, ...] = (1, 1)) -> Format:
    """The format of `path`, if it can hold a matte (1 channel), a picture (3) or a cut-out (4)."""
    chosen = FORMATS.get(Path(path).suffix.lower())
    if chosen is None:
        raise InputError(f"{path} has no extension that we write; use {', '.join(FORMATS)}.")
    if channels == 4 and not chosen.transparency:
        raise InputError(f"{path} cannot hold transparency; use .png, or give a background.")
    if channels == 1 and not chosen.lossless:
        raise InputError(f"{path} would not keep exact values; use .png.")
    if max(shape[:2]) > chosen.longest_side:
        raise InputError(f"{path} cannot hold {describe_size(shape)} pixels; use .tif.")
    return chosen


def check_quality(quality: int) -> None:
    if not (isinstance(quality, numbers.Integral) and 1 <= quality <= 100):
        raise InputError(f"A quality of {quality} is not a whole number from 1 to 100; try 90.")


def name_in_format(format: str) -> str:
    """A file name for messages, given "png", "JPEG", ".tif" or the like."""
    suffix = f".{str(format).lower().removeprefix('.')}"
    if suffix not in FORMATS:
        raise InputError(f"Unknown format {format!r}; choose from png, tif, webp and jpg.")
    return f"image{suffix}"


def write_image(
    target: Target,
    values: np.ndarray,
    encoding: Encoding = PLAIN,
    quality: int | None = None,
    format: str | None = None,
) -> None:
    """Write `image_file` to a path, or to an open file, which is left open.

    The format is `format`, or else the one that the name says. A file without such a name gets PNG.
    """
    if isinstance(target, str | os.PathLike):
        check_writable(Path(target))
        name = name_in_format(format) if format else target
        write_atomically(target, image_file(name, values, encoding, quality))
        return
    if isinstance(target, io.TextIOBase) or not hasattr(target, "write"):
        raise InputError('The target takes no bytes; give a path, or a file opened with "wb".')
    name = str(getattr(target, "name", ""))
    if format or Path(name).suffix.lower() not in IMAGE_SUFFIXES:
        name = name_in_format(format or "png")
    target.write(image_file(name, values, encoding, quality))


def image_file(
    name: PathLike, values: np.ndarray, encoding: Encoding = PLAIN, quality: int | None = None
) -> bytes:
    """Encode float `values` in 0..1 or uint8: grey [H, W], RGB, or RGBA with straight alpha."""
    channels = values.shape[2] if values.ndim == 3 else 1
    chosen = format_of(name, channels, values.shape)
    if quality is not None:
        check_quality(quality)
        if not chosen.has_quality:
            raise InputError(f"{name} is lossless; leave the quality out, or use .jpg or .webp.")
    if channels == 1:
        encoding = dataclasses.replace(encoding, icc_profile=None)
    pixels = stored_pixels(values, min(encoding.bits, chosen.bits))
    return encode(pixels, chosen.name, encoding, quality)


def stored_pixels(values: np.ndarray, bits: int = 8) -> np.ndarray:
    """Float `values` in 0..1 as whole numbers of `bits`; uint8 stays uint8."""
    pixels = values if values.dtype == np.uint8 else quantize(values, bits)
    if pixels.shape[2:] != (4,):
        return pixels
    # Nothing may hide under pixels that have rounded to transparent.
    return cv2.copyTo(pixels, (pixels[..., 3] > 0).view(np.uint8))


def encode(
    pixels: np.ndarray, format_name: str, encoding: Encoding = PLAIN, quality: int | None = None
) -> bytes:
    """Grey, RGB or RGBA from `stored_pixels`, in a `Format` that is known to hold them."""
    if format_name == "PNG":
        return _png(pixels, encoding)
    if format_name == "TIFF":
        return _tiff(pixels, encoding)
    options: dict[str, object] = {"icc_profile": encoding.icc_profile or b""}
    if format_name == "WEBP":
        # When lossy, it must be free to fill transparent pixels, or their black would bleed.
        lossless = {"lossless": True, "exact": True, "quality": 20, "method": 1}
        options |= lossless if quality is None else {"quality": int(quality)}
        options |= {"xmp": f"<!-- {encoding.note} -->".encode()} if encoding.note else {}
    else:
        options |= {"quality": int(quality or 95), "subsampling": 0, "comment": encoding.note}
        options |= {"dpi": encoding.dpi} if encoding.dpi else {}
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format_name, **options)
    return buffer.getvalue()


def _png(pixels: np.ndarray, encoding: Encoding) -> bytes:
    """OpenCV is several times faster than Pillow and writes 16 bits, but no DPI or text."""
    if pixels.ndim == 3:
        swap = cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
        pixels = cv2.cvtColor(pixels, swap)
    chunks = []
    if encoding.icc_profile:
        chunks.append(b"iCCPicc\0\0" + zlib.compress(encoding.icc_profile))
    if encoding.dpi:
        chunks.append(b"pHYs" + struct.pack(">IIB", *(round(d / 0.0254) for d in encoding.dpi), 1))
    if encoding.note:
        chunks.append(b"tEXtComment\0" + encoding.note.encode())
    framed = [struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks]
    data, header_length = cv2.imencode(".png", pixels)[1].data, 33
    return b"".join([data[:header_length], *framed, data[header_length:]])


def _tiff(pixels: np.ndarray, encoding: Encoding) -> bytes:
    import tifffile  # slow to import, and seldom needed

    buffer = io.BytesIO()
    tifffile.imwrite(
        buffer,
        pixels,
        photometric="rgb" if pixels.ndim == 3 else "minisblack",
        planarconfig="contig" if pixels.ndim == 3 else None,
        extrasamples=["unassalpha"] if pixels.shape[2:] == (4,) else None,
        compression="zlib",
        compressionargs={"level": 1},
        predictor=True,
        iccprofile=encoding.icc_profile,
        resolution=encoding.dpi,
        description=encoding.note or None,
        metadata=None,
    )
    return buffer.getvalue()
