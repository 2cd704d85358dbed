import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from deeplab_matting import InputError
from deeplab_matting.imaging.photo import read_photo, to_float
from tests.support import python, save, stored_as


@pytest.mark.parametrize("name", ["a.png", "A.PNG", "a.tif", "a.bmp", "a.webp", "снимок 写真.png"])
def test_lossless_formats_give_the_same_pixels(tmp_path, scene, name):
    path = save(tmp_path / name, scene.image, lossless=True)
    np.testing.assert_array_equal(read_photo(path).rgb, scene.image)


@pytest.mark.parametrize(
    "name, mode",
    [
        ("a.jpg", "RGB"),
        ("a.jpg", "CMYK"),
        ("a.tif", "CMYK"),
        ("a.heic", "RGB"),
        ("a.avif", "RGB"),
        ("a.png", "P"),
    ],
)
def test_lossy_forms_give_nearly_the_same_pixels(tmp_path, scene, name, mode):
    image = Image.fromarray(scene.image).convert(mode, palette=Image.Palette.ADAPTIVE)
    photo = read_photo(save(tmp_path / name, image))
    assert np.abs(photo.rgb.astype(int) - scene.image).mean() < 4


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "jpg", "heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(tmp_path, scene, suffix, orientation):
    stored, exif = stored_as(scene.image, orientation)
    path = save(tmp_path / f"a.{suffix}", stored, exif=exif.tobytes(), quality=98)
    assert np.abs(read_photo(path).rgb.astype(int) - scene.image).mean() < 3


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_sixteen_bits_are_kept(tmp_path, suffix, channels):
    pixels = np.random.default_rng(0).integers(0, 2**16, (5, 7, channels), np.uint16)
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), pixels)
    photo = read_photo(tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(photo.rgb, np.broadcast_to(pixels[..., 2::-1], (5, 7, 3)))
    assert photo.encoding.bits == 16
    assert (photo.opacity is not None) == (channels == 4)


@pytest.mark.parametrize(
    "options", [{}, {"compression": "zlib"}, {"byteorder": ">"}, {"planarconfig": "separate"}]
)
@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_sixteen_bit_tiff_variants(tmp_path, scene, orientation, options):
    stored = np.asarray(stored_as(scene.image, orientation)[0]).astype(np.uint16) * 256 + 7
    stored = np.moveaxis(stored, 2, 0) if "planarconfig" in options else stored
    tag = [(274, "H", 1, orientation, True)]
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", extratags=tag, **options)
    np.testing.assert_array_equal(
        read_photo(tmp_path / "a.tif").rgb, scene.image.astype(int) * 256 + 7
    )


def test_arrays_of_any_type_agree(scene):
    image = scene.image
    for array in (image / 255, image.astype(np.float32), image.astype(int), image * np.uint16(257)):
        np.testing.assert_allclose(to_float(read_photo(array).rgb), image / 255, atol=1e-6)


@pytest.mark.parametrize(
    "array",
    [np.zeros((3, 8, 8)), np.zeros(4), np.zeros((0, 4)), np.full((2, 2), np.nan), -np.ones((2, 2))],
)
def test_meaningless_arrays_are_refused(array):
    with pytest.raises(InputError, match="The photo"):
        read_photo(array)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "heic"])
@pytest.mark.parametrize("kept", [0, 0.05, 0.6])
def test_truncated_files_get_one_line(tmp_path, scene, suffix, kept):
    path = save(tmp_path / f"cut.{suffix}", scene.image, quality=100)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"cut.{suffix}") as caught:
        read_photo(path)
    assert "\n" not in str(caught.value)


def test_folders_and_missing_files_are_named(tmp_path):
    for path in (tmp_path, tmp_path / "absent.png"):
        with pytest.raises(InputError, match=path.name):
            read_photo(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 100_000])
def test_the_pixel_limit_is_checked_on_the_header(tmp_path, scene, side):
    path = save(tmp_path / "bomb.png", scene.image)
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(InputError, match="250 megapixels"):
        read_photo(path)


def test_a_profile_of_another_colour_space_is_not_passed_on(tmp_path, scene):
    lab = ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()
    assert (
        read_photo(save(tmp_path / "a.png", scene.image, icc_profile=lab)).encoding.icc_profile
        is None
    )


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    "stored, photometric, extras, rgb, opacity",
    [
        ([0.4, 0.2, 0, 0.4], "rgb", ["assocalpha"], [1, 0.5, 0], 0.4),
        ([0.4, 0.2, 0, 0.4], "rgb", ["unassalpha"], [0.4, 0.2, 0], 0.4),
        ([0.4, 0.2, 0, 0], "rgb", ["unspecified"], [0.4, 0.2, 0], None),
        ([0.4, 0.2, 0, 0.6, 0], "rgb", ["unassalpha", "unspecified"], [0.4, 0.2, 0], 0.6),
        ([0.2], "miniswhite", None, [0.8] * 3, None),
        ([0.2, 0.6], "minisblack", ["unassalpha"], [0.2] * 3, 0.6),
        ([0.2, 0.6, 0], "minisblack", ["unspecified"] * 2, [0.2] * 3, None),
        ([1, 0.2, 0, 0], "separated", None, [0, 0.8, 1], None),
        ([1, 0.2, 0, 0, 0.6], "separated", ["unassalpha"], [0, 0.8, 1], 0.6),
    ],
)
def test_tiff_samples_mean_what_their_tags_say(kind, stored, photometric, extras, rgb, opacity):
    pixels = np.round(np.full((6, 7, len(stored)), stored) * np.iinfo(kind).max).astype(kind)
    photo = read_photo(tiff(pixels.squeeze(), photometric=photometric, extrasamples=extras))
    np.testing.assert_allclose(to_float(photo.rgb[2, 3]), rgb, atol=0.005)
    found = None if photo.opacity is None else to_float(photo.opacity[2, 3])
    assert found == pytest.approx(opacity)


def test_planar_sixteen_bit_lzw():
    def lzw(data):
        """Literal codes only, between a clear code and the end code."""
        bits = "".join(f"{code:09b}" for code in (256, *data, 257))
        return np.packbits(np.uint8(list(bits))).tobytes()

    planes = np.random.default_rng(0).integers(0, 2**16, (3, 5, 7)).astype("<u2")
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": "zlib"}
    strips = (lzw(plane.tobytes()) for plane in planes)
    file = tiff(strips, shape=planes.shape, dtype="<u2", **options)
    file.seek(0)
    with tifffile.TiffFile(file) as written:
        written.pages.first.tags["Compression"].overwrite(5)
    np.testing.assert_array_equal(read_photo(file).rgb, np.moveaxis(planes, 0, 2))


def test_tiled_tiffs_and_their_dpi(scene):
    assert read_photo(tiff(scene.image)).encoding.dpi is None
    photo = read_photo(tiff(scene.image, tile=(16, 16), resolution=(300, 150)))
    np.testing.assert_array_equal(photo.rgb, scene.image)
    assert photo.encoding.dpi == (300, 150)


@pytest.mark.parametrize("highlight", [2, 50, 4000])
def test_a_highlight_does_not_darken_a_float_photo(scene, highlight):
    image = np.float32(scene.image / 255)
    image[:4, :4] = highlight
    for source in (image, tiff(image, photometric="rgb")):
        np.testing.assert_array_equal(read_photo(source).rgb, image.clip(0, 1))


def test_floats_of_no_clear_scale_are_refused(scene):
    with pytest.raises(InputError, match="scale them"):
        read_photo(scene.image / 50)
    dark = scene.image // 32
    np.testing.assert_allclose(read_photo(dark * 1.0).rgb, dark / 255, atol=1e-6)


def test_a_truncated_pil_image_or_array_file_gets_one_line(tmp_path, scene):
    np.save(tmp_path / "a.npy", scene.image)
    with Image.open(io.BytesIO(save(tmp_path / "a.png", scene.image).read_bytes()[:999])) as image:
        for source in (image, (tmp_path / "a.npy").read_bytes()[:999]):
            with pytest.raises(InputError, match="The photo cannot be read"):
                read_photo(source)


def test_pillows_limit_is_left_alone_and_does_not_bind_us(tmp_path, scene):
    script = f"""
import sys
from PIL import Image
usual = Image.MAX_IMAGE_PIXELS
from deeplab_matting.imaging.photo import read_photo
assert Image.MAX_IMAGE_PIXELS == usual
Image.MAX_IMAGE_PIXELS = 100
for path in {[str(save(tmp_path / name, scene.image)) for name in ("a.jpg", "a.png")]}:
    assert read_photo(path).shape == (48, 64)
assert Image.MAX_IMAGE_PIXELS == 100 and "pyvips" not in sys.modules
"""
    result = python("-c", script)
    assert result.returncode == 0, result.stderr
