"""Reading an image, however it was saved, into upright RGB pixels."""

import dataclasses
import io
import logging
from typing import IO, cast

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.sources import FileLike, is_file_like, name_of, opened

MAX_PIXELS = 250_000_000
# The EXIF orientations that need each of these steps, in this order, to come upright.
TRANSPOSED, FLIPPED, MIRRORED = (5, 6, 7, 8), (3, 4, 7, 8), (2, 3, 6, 7)

pillow_heif.register_heif_opener()
# Pillow's own limit is below what cameras make; ours is checked on every header.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "HEIF", "AVIF", "PPM")


@dataclasses.dataclass(frozen=True)
class Encoding:
    """What an output inherits from its photo. All other tags, GPS included, are dropped."""

    bits: int = 8
    icc_profile: bytes | None = None
    dpi: tuple[float, float] | None = None
    note: str = ""  # ours, never the photo's: what a batch made the file from


PLAIN = Encoding()


@dataclasses.dataclass(frozen=True)
class Photo:
    """Upright pixels, and what the file said about them."""

    rgb: np.ndarray  # [H, W, 3]; uint8, uint16, or float32 in 0..1
    opacity: np.ndarray | None  # [H, W] of the same type; None if all is opaque
    name: str  # what messages call it
    encoding: Encoding = PLAIN
    orientation: int = 1  # the EXIF orientation, already applied

    @property
    def shape(self) -> tuple[int, int]:
        return self.rgb.shape[0], self.rgb.shape[1]


ImageLike = FileLike | np.ndarray | Image.Image | Photo


def read_photo(source: ImageLike, role: str = "photo") -> Photo:
    """Read a file, a PIL image or an array. Messages call a source without a name by its `role`."""
    if isinstance(source, Photo):
        return source
    name = name_of(source, role)
    try:
        if isinstance(source, Image.Image):
            return _from_pillow(source, name)
        if not is_file_like(source):
            return _from_array(np.asarray(source), name)
        with (
            opened(cast(FileLike, source), name) as file,
            Image.open(file, formats=_FORMATS) as image,
        ):
            return _from_pillow(image, name, file)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except Image.UnidentifiedImageError:
        raise InputError(
            f"{name} is not an image we can read; save it as 8- or 16-bit PNG, TIFF or JPEG."
        ) from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{name} cannot be read ({cause}); check the {role} file.") from None


def to_float(pixels: np.ndarray) -> np.ndarray:
    """A new float32 array in 0..1."""
    full = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    return np.divide(pixels, np.float32(full), dtype=np.float32)


def quantize(values: np.ndarray, bits: int = 8) -> np.ndarray:
    """Round values in 0..1 to uint8 or uint16; values outside are clipped."""
    rows = values.reshape(len(values), -1)
    depth = cv2.CV_8U if bits == 8 else cv2.CV_16U
    return cv2.addWeighted(rows, 2**bits - 1, rows, 0, 0, dtype=depth).reshape(values.shape)


def to_uint8(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.dtype == np.uint8 else quantize(to_float(pixels))


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF orientation, 1..8, to stored pixels."""
    if orientation in TRANSPOSED:
        pixels = pixels.swapaxes(0, 1)
    if orientation in FLIPPED:
        pixels = pixels[::-1]
    if orientation in MIRRORED:
        pixels = pixels[:, ::-1]
    return np.ascontiguousarray(pixels)


def fit_to_photo(pixels: np.ndarray, name: str, photo: Photo) -> np.ndarray:
    """Check the size of something drawn for `photo`, and turn it if it was drawn sideways."""
    if pixels.shape[:2] == photo.shape:
        return pixels
    transposed = pixels.shape[:2] == photo.shape[::-1]
    if transposed and photo.orientation > 4:
        logging.getLogger(__name__).warning(
            "%s ignores the EXIF rotation of %s, so it was turned to match.", name, photo.name
        )
        return turn_upright(pixels, photo.orientation)
    raise InputError(
        f"{name} is {describe_size(pixels.shape)} but {photo.name} is "
        f"{describe_size(photo.shape)}; {'rotate' if transposed else 'resize'} one to match."
    )


def describe_size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]} x {shape[0]}"


def _too_large(name: str) -> InputError:
    return InputError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels; shrink it.")


def _from_pillow(image: Image.Image, name: str, file: IO[bytes] | None = None) -> Photo:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)
    deep_colour = _is_deep_colour(image)
    # TIFF decoders turn the pixels themselves, and then drop the tag.
    tiff_orientation = _orientation(image) if image.format == "TIFF" else None
    image.load()
    orientation = tiff_orientation or _orientation(image)
    profile = image.info.get("icc_profile") or None
    if deep_colour and file is not None:
        pixels = _decode_deep_colour(file, image.getexif(), orientation)
    else:
        pixels = _decode(image, profile)
    if tiff_orientation is None:
        pixels = turn_upright(pixels, orientation)

    photo = _from_array(pixels, name)
    rgb = photo.rgb
    if profile and _colour_space(profile) == b"GRAY":
        rgb = _grey_to_srgb(rgb, profile)
    x_dpi, y_dpi = map(float, image.info.get("dpi", (0, 0)))
    dpi = (y_dpi, x_dpi) if orientation > 4 else (x_dpi, y_dpi)
    encoding = Encoding(
        bits=photo.encoding.bits,
        icc_profile=profile if profile and _colour_space(profile) == b"RGB " else None,
        dpi=dpi if 1 < x_dpi < 2**16 and 1 < y_dpi < 2**16 else None,
    )
    return Photo(rgb, photo.opacity, name, encoding, orientation)


def _orientation(image: Image.Image) -> int:
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(orientation) if orientation in range(1, 9) else 1


def _colour_space(profile: bytes) -> bytes:
    return profile[16:20]


def _is_deep_colour(image: Image.Image) -> bool:
    """Whether Pillow would cut this file's 16-bit channels to 8 bits."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return 16 in np.atleast_1d(image.getexif().get(ExifTags.Base.BitsPerSample, 8))
    return image.format == "PNG" and any(";16" in tile.args for tile in getattr(image, "tile", []))


def _decode_deep_colour(file: IO[bytes], tags: Image.Exif, orientation: int) -> np.ndarray:
    file.seek(0)
    if tags.get(ExifTags.Base.PlanarConfiguration) == 2:
        import tifffile  # only it reads Photoshop's "per channel" order at 16 bits

        return turn_upright(np.moveaxis(tifffile.imread(file, key=0), 0, 2), orientation)
    pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise OSError("its 16-bit pixels do not decode")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


def _decode(image: Image.Image, profile: bytes | None) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    if image.mode == "CMYK" and profile and _colour_space(profile) == b"CMYK":
        return _to_srgb(image, profile)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return np.asarray(
        image if image.mode in (mode, mode.replace("RGB", "L")) else image.convert(mode)
    )


def _to_srgb(image: Image.Image, profile: bytes) -> np.ndarray:
    source, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.profileToProfile(image, source, srgb, outputMode="RGB"))


def _grey_to_srgb(rgb: np.ndarray, profile: bytes) -> np.ndarray:
    """An RGB output cannot carry a grey profile, so its tone curve goes into the pixels."""
    curve = _to_srgb(Image.linear_gradient("L"), profile)[:, 0, 1] / 255
    if rgb.dtype.kind == "f":
        return rgb
    levels = np.linspace(0, 255, np.iinfo(rgb.dtype).max + 1)
    return quantize(np.interp(levels, np.arange(256), curve), 8 * rgb.itemsize)[rgb]


def _from_array(array: np.ndarray, name: str) -> Photo:
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.size == 0 or array.shape[2] > 4 or array.dtype.kind not in "buif":
        raise InputError(
            f"{name} is a {array.dtype} array of shape {array.shape}; "
            "give numbers as [H, W], [H, W, 3] or [H, W, 4]."
        )
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise _too_large(name)
    array = _to_standard_type(array, name)
    channels = array.shape[2]
    rgb = array[..., :3] if channels >= 3 else cv2.cvtColor(array[..., 0], cv2.COLOR_GRAY2RGB)
    has_opacity = channels in (2, 4) and to_float(array[..., -1].min()) < 1
    opacity = np.ascontiguousarray(array[..., -1]) if has_opacity else None
    bits = 16 if array.dtype == np.uint16 else 8
    return Photo(np.ascontiguousarray(rgb), opacity, name, Encoding(bits))


def _to_standard_type(array: np.ndarray, name: str) -> np.ndarray:
    """uint8 and uint16 state their range; for other types the values have to show it."""
    if array.dtype == bool:
        return array * np.uint8(255)
    if array.dtype.kind == "u" and array.itemsize <= 2:
        return array.astype(f"u{array.itemsize}", copy=False)
    low, high = array.min(), array.max()
    if array.dtype.kind == "f":
        # Resampling overshoots a little; only values well above 1 show a 0..255 scale.
        full = 1 if high < 2 else 255
        if low >= -0.25 * full and high <= 1.25 * full:
            return np.clip(array / full, 0, 1).astype(np.float32, copy=False)
    elif low >= 0 and high < 2**16:
        return array.astype(np.uint8 if high < 256 else np.uint16)
    raise InputError(f"{name} has values from {low} to {high}; scale them to 0..1 or 0..255.")
