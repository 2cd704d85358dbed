"""ICC profiles built here, whose effect can be worked out by hand."""

import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from deeplab_matting import cutout
from deeplab_matting.guides.masks import read_alpha, read_mask
from deeplab_matting.guides.trimaps import read_trimap
from deeplab_matting.imaging.photo import read_photo
from tests.support import save

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
RED_AND_BLUE_SWAPPED = (
    SRGB.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
)


def profile(kind, tag, content):
    """Version 2, with one tag. `kind` is its class, colour space and connection space."""
    table = struct.pack(">I4sII", 1, tag, 144, len(content))
    header = struct.pack(">I4xI12s", 144 + len(content), 2 << 24, kind) + SRGB[24:128]
    return header + table + content


def srgb_encoded(light):
    return 255 * np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)


def test_a_grey_profiles_curve_goes_into_the_pixels(tmp_path):
    linear = profile(b"mntrGRAYXYZ ", b"kTRC", struct.pack(">4s4xIH2x", b"curv", 1, 256))
    ramp = np.arange(32, 256, dtype=np.uint8)[None]
    photo = read_photo(save(tmp_path / "a.png", ramp, icc_profile=linear))
    np.testing.assert_allclose(photo.rgb[..., 0], srgb_encoded(ramp / 255), atol=1)
    assert photo.encoding.icc_profile is None


def test_coverage_is_not_a_colour(tmp_path):
    linear = profile(b"mntrGRAYXYZ ", b"kTRC", struct.pack(">4s4xIH2x", b"curv", 1, 256))
    greys = np.uint8([[0, 64, 128, 192, 220, 255]] * 3).repeat(3, axis=1)
    path, photo = save(tmp_path / "a.png", greys, icc_profile=linear), read_photo(greys)
    np.testing.assert_array_equal(read_mask(path, photo), greys)
    np.testing.assert_allclose(255 * read_alpha(path, photo), greys, atol=1e-4)
    assert read_trimap(path, photo)[0, ::3].tolist() == [0, 128, 128, 128, 128, 255]


def test_cmyk_is_converted_through_its_profile(tmp_path):
    """On this press any mix without black ink prints a neutral L* of 60."""
    identity, ramp = np.eye(3, dtype=">i4") * 2**16, bytes(range(256))
    table = struct.pack(">4s4xBBBx", b"mft1", 4, 3, 2) + identity.astype(">i4").tobytes()
    table += 4 * ramp + 8 * bytes([153, 128, 128, 0, 128, 128]) + 3 * ramp
    press = profile(b"prtrCMYKLab ", b"A2B0", table)
    path = save(tmp_path / "a.tif", Image.new("CMYK", (4, 4), (200, 30, 0, 0)), icc_profile=press)
    np.testing.assert_allclose(
        read_photo(path).rgb, srgb_encoded(np.array((76 / 116) ** 3)), atol=2
    )


@pytest.mark.parametrize("tagged", ["photo", "background"])
def test_a_new_background_is_converted_to_the_photos_profile(tmp_path, scene, tagged):
    pictures = {"photo": scene.image, "background": np.full((9, 9, 3), (200, 90, 30), np.uint8)}
    photo, background = (
        save(tmp_path / f"{name}.png", pixels, icc_profile=RED_AND_BLUE_SWAPPED * (name == tagged))
        for name, pixels in pictures.items()
    )
    corner = cutout(photo, scene.trimap).composite(background)[-1, -1]
    np.testing.assert_allclose(255 * corner, (30, 90, 200), atol=2)


def as_shown(source):
    """The first pixel in sRGB, through the profile that the outputs would carry."""
    photo = read_photo(source)
    stated = io.BytesIO(photo.encoding.icc_profile or SRGB)
    shown = ImageCms.profileToProfile(Image.fromarray(photo.rgb), stated, io.BytesIO(SRGB))
    return shown.getpixel((0, 0))


FROM_P3 = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]])
P3_RED = np.array([202, 76, 53])
P3_POINTS = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)


@pytest.mark.parametrize(
    "chunks, stored, shown",
    [
        ({b"gAMA": struct.pack(">I", 100_000)}, (51,) * 3, srgb_encoded(np.array(0.2))),
        ({b"gAMA": struct.pack(">I", 45_455)}, (20,) * 3, 20),
        ({b"gAMA": struct.pack(">I", 100_000), b"sRGB": b"\0"}, (51,) * 3, 51),
        ({b"cHRM": P3_POINTS}, (202, 76, 53), srgb_encoded(FROM_P3 @ (P3_RED / 255) ** 2.2)),
        ({b"cICP": bytes([12, 13, 0, 1])}, (202, 76, 53), (220, 63, 40)),
        # 100 nits in PQ, and half of HLG's signal
        ({b"cICP": bytes([9, 16, 0, 1])}, (130,) * 3, srgb_encoded(np.array(101.5 / 203))),
        ({b"cICP": bytes([9, 18, 0, 1])}, (128,) * 3, srgb_encoded(np.array(0.084 / 0.265))),
    ],
)
def test_pngs_colour_chunks_become_a_profile(tmp_path, chunks, stored, shown):
    info = PngImagePlugin.PngInfo()
    for chunk in chunks.items():
        info.add(*chunk)
    path = save(tmp_path / "a.png", Image.new("RGB", (4, 4), stored), pnginfo=info)
    np.testing.assert_allclose(as_shown(path), shown, atol=2)


@pytest.mark.parametrize("suffix", ["heic", "avif"])
def test_display_p3_stated_by_its_code_is_kept(tmp_path, suffix):
    options = {"quality": 100, "save_nclx_profile": True, "color_primaries": 1}
    path = save(tmp_path / f"a.{suffix}", Image.new("RGB", (16, 16), (202, 76, 53)), **options)
    assert read_photo(path).encoding.icc_profile is None
    in_p3 = path.read_bytes().replace(b"nclx\0\x01", b"nclx\0\x0c")
    np.testing.assert_allclose(as_shown(in_p3), (220, 63, 40), atol=3)
