"""ICC profiles built here, whose effect can be worked out by hand."""

import struct

import numpy as np
import pytest
from PIL import Image, ImageCms

from deeplab_matting import cutout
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
