"""From a file to upright samples. Pillow decodes, except TIFF and 16-bit PNG: it would cut those
to 8 bits or misread them, so libvips does, and is imported only then.
"""

import dataclasses
import re
import threading
from typing import IO, cast

import numpy as np
import pillow_heif
from PIL import ExifTags, Image

from deeplab_matting.errors import InputError
from deeplab_matting.imaging import profiles
from deeplab_matting.imaging.sources import FileLike, is_file_like, name_of, opened

MAX_PIXELS = 250_000_000
# The EXIF orientations that need each of these steps, in this order, to come upright.
TRANSPOSED, FLIPPED, MIRRORED = (5, 6, 7, 8), (3, 4, 7, 8), (2, 3, 6, 7)

pillow_heif.register_heif_opener()

_FORMATS = ("JPEG", "PNG", "HEIF", "BMP", "GIF", "PPM", "WEBP", "AVIF")
TIFF_MARKS, NUMPY_MARK = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), b"\x93NUM"
_CODE_POINTS = re.compile(rb"colrnclx\0(.)\0(.)|\0\0\0\x04cICP(.)(.)", re.DOTALL)
_HEADER_BYTES = 4096
_pillows_limit = threading.Lock()


@dataclasses.dataclass(frozen=True)
class Samples:
    """The numbers that a file holds, before anyone says whether they are colours or labels."""

    pixels: np.ndarray  # [H, W, C], upright: grey or RGB, and then perhaps straight alpha
    name: str  # what messages call it
    profile: bytes | None = None
    dpi: tuple[float, float] = (0, 0)  # as stored
    orientation: int = 1  # the EXIF orientation, already applied
    indices: np.ndarray | None = None  # [H, W], if the colours come from a palette


def decode(source: FileLike | np.ndarray | Image.Image, role: str) -> Samples:
    """Messages call a source without a name by its `role`."""
    name = name_of(source, role)
    try:
        if isinstance(source, Image.Image):
            return _from_pillow(source, name)
        if not is_file_like(source):
            return Samples(_with_channels(np.asarray(source), name), name)
        with opened(cast(FileLike, source), name) as file:
            return _from_file(file, name)
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except Image.UnidentifiedImageError:
        raise InputError(
            f"{name} is not an image we can read; save it as 8- or 16-bit PNG, TIFF or JPEG."
        ) from None
    except Exception as error:  # damaged bytes can make a decoder raise anything
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{name} cannot be read ({cause}); check the {role} file.") from None


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF orientation, 1..8, to stored pixels."""
    if orientation in TRANSPOSED:
        pixels = pixels.swapaxes(0, 1)
    if orientation in FLIPPED:
        pixels = pixels[::-1]
    if orientation in MIRRORED:
        pixels = pixels[:, ::-1]
    return np.ascontiguousarray(pixels)


def _from_file(file: IO[bytes], name: str) -> Samples:
    header = file.read(_HEADER_BYTES)
    file.seek(0)
    if header.startswith(TIFF_MARKS):
        return _from_vips(file, name, "tiffload_buffer")
    if header.startswith(NUMPY_MARK):
        return _from_npy(file, name)
    with open_in_pillow(file) as image:
        if image.format == "PNG" and header[24] == 16:
            samples = _from_vips(file, name, "pngload_buffer")
            samples = dataclasses.replace(samples, profile=_profile(image), dpi=_dpi(image))
        else:
            samples = _from_pillow(image, name)
        # Pillow reports these for neither AVIF nor PNG.
        codes = image.format in ("AVIF", "PNG") and _CODE_POINTS.search(header)
        if codes and not image.info.get("icc_profile"):
            profile = profiles.from_code_points(*b"".join(codes.groups(b"")))
            return dataclasses.replace(samples, profile=profile)
        return samples


def open_in_pillow(file: IO[bytes]) -> Image.Image:
    """Pillow's limit is below what cameras make, and belongs to the whole process. So it is lifted
    only for a file that needs it, and only while that file's header is read.
    """
    try:
        return Image.open(file, formats=_FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        with _pillows_limit:
            usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
            try:
                return Image.open(file, formats=_FORMATS)
            finally:
                Image.MAX_IMAGE_PIXELS = usual


def _from_pillow(image: Image.Image, name: str) -> Samples:
    _check_size(image.width * image.height, name)
    image.load()
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    orientation = int(orientation) if orientation in range(1, 9) else 1
    profile, mode = _profile(image), "RGBA" if image.has_transparency_data else "RGB"
    if image.mode == "CMYK" and profiles.colour_space(profile) == b"CMYK":
        pixels = profiles.convert(image, profile)
    elif image.mode.startswith(("I", "F")) or image.mode in (mode, mode.replace("RGB", "L")):
        pixels = np.asarray(image)
    else:
        pixels = np.asarray(image.convert(mode))
    pixels = turn_upright(np.atleast_3d(pixels), orientation)
    indices = turn_upright(np.asarray(image), orientation) if image.mode == "P" else None
    return Samples(pixels, name, profile, _dpi(image), orientation, indices)


def _profile(image: Image.Image) -> bytes | None:
    if image.info.get("icc_profile"):
        return image.info["icc_profile"]
    if codes := image.info.get("nclx_profile"):
        primaries, transfer = codes["color_primaries"], codes["transfer_characteristics"]
        return profiles.from_code_points(primaries, transfer)
    return profiles.from_png_chunks(image.info)


def _dpi(image: Image.Image) -> tuple[float, float]:
    across, down = image.info.get("dpi", (0, 0))
    return float(across), float(down)


def _from_vips(file: IO[bytes], name: str, loader: str) -> Samples:
    import pyvips

    file.seek(0)
    content = file.read()
    try:
        # Sequential, or libvips would unpack a large file into a temporary one.
        image = getattr(pyvips.Image, loader)(content, access="sequential", fail_on="error")
        _check_size(image.width * image.height, name)
        if image.interpretation in ("lab", "labq", "labs"):
            image = image.colourspace("srgb")
        # A region is computed on this thread, so no pool of threads is left to miss in a fork.
        data = pyvips.Region.new(image).fetch(0, 0, image.width, image.height)
    except pyvips.Error:
        raise OSError("its pixels do not decode") from None
    pixels = np.frombuffer(data, pyvips.vimage.FORMAT_TO_TYPESTR[image.format])
    pixels = pixels.reshape(image.height, image.width, image.bands)

    fields = image.get_fields()
    profile = image.get("icc-profile-data") if "icc-profile-data" in fields else None
    orientation = image.get("orientation") if "orientation" in fields else 1
    inks = {"cmyk": 4, "b-w": 1, "grey16": 1}.get(image.interpretation, 3)
    if loader == "tiffload_buffer" and image.bands not in (1, inks):
        pixels = _without_saved_selections(pixels, file)
    if inks == 4:
        cmyk = pixels[..., :4] >> 8 * (pixels.itemsize - 1)
        plates = Image.frombytes("CMYK", (image.width, image.height), cmyk.astype("u1").tobytes())
        rgb = profiles.convert(plates, profile).astype(pixels.dtype)
        pixels = np.dstack([rgb * (np.iinfo(rgb.dtype).max // 255), pixels[..., 4:]])
    has_dpi = "resolution-unit" in fields and image.xres != 1
    dpi = (round(25.4 * image.xres, 3), round(25.4 * image.yres, 3)) if has_dpi else (0, 0)
    return Samples(turn_upright(pixels, orientation), name, profile, dpi, orientation)


def _without_saved_selections(pixels: np.ndarray, file: IO[bytes]) -> np.ndarray:
    """libvips takes any extra channel for transparency; only the TIFF's tag says which is.

    OpenCV writes RGBA without that tag.
    """
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file, name="") as tiff:
        kinds = tiff.pages.first.extrasamples
    colours = pixels.shape[2] - len(kinds)
    alphas = [colours + number for number, kind in enumerate(kinds) if kind]
    return pixels[..., [*range(colours), *alphas[:1]]]


def _from_npy(file: IO[bytes], name: str) -> Samples:
    """The array is a view of the bytes that are there, whatever size the header claims."""
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError("it holds no plain array")
    shape, by_columns, kind = np.lib.format.read_array_header_1_0(file)
    array = np.frombuffer(file.read(), kind).reshape(shape, order="F" if by_columns else "C")
    return Samples(_with_channels(array, name), name)


def _with_channels(array: np.ndarray, name: str) -> np.ndarray:
    """[H, W, C], also from a network's [1, H, W] or [1, 1, H, W]."""
    while array.ndim > 2 and len(array) == 1 and (array.ndim > 3 or array.shape[2] > 4):
        array = array[0]
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.size == 0 or array.shape[2] > 4 or array.dtype.kind not in "buif":
        raise InputError(
            f"{name} is a {array.dtype} array of shape {array.shape}; "
            "give numbers as [H, W], [H, W, 3] or [H, W, 4]."
        )
    _check_size(array.shape[0] * array.shape[1], name)
    return array


def _check_size(pixels: int, name: str) -> None:
    if pixels > MAX_PIXELS:
        raise _too_large(name)


def _too_large(name: str) -> InputError:
    return InputError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels; shrink it.")
