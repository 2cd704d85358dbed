import dataclasses
import io

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from deeplab_matting import InputError, Matte, cutout
from tests.support import load, save

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_cutouts_keep_colours_and_profile_and_hide_the_rest(tmp_path, scene, suffix):
    exif = Image.Exif()
    exif[0x013B] = "private artist"
    exif.get_ifd(0x8825)[1] = "N"
    photo = save(tmp_path / "a.png", scene.image, icc_profile=SRGB, dpi=(300, 150), exif=exif)
    output = tmp_path / f"out.{suffix}"
    cutout(photo, scene.trimap).save(output)

    rgba = load(output)
    opaque = rgba[..., 3] == 255
    np.testing.assert_array_equal(rgba[opaque, :3], scene.image[opaque])
    assert opaque[scene.trimap == 255].all()
    assert not rgba[scene.trimap == 0].any() and not rgba[rgba[..., 3] == 0].any()
    assert b"private artist" not in output.read_bytes()
    with Image.open(output) as saved:
        assert saved.info["icc_profile"] == SRGB
        assert not saved.getexif().get_ifd(0x8825)
        if suffix != "webp":
            assert np.float32(saved.info["dpi"]) == pytest.approx((300, 150), abs=0.1)


def test_sixteen_bit_photos_give_sixteen_bit_cutouts(tmp_path, scene):
    deep = scene.image * np.uint16(256) + 9
    matte, known = cutout(deep, scene.trimap), scene.trimap == 255
    matte.save(tmp_path / "a.png")
    matte.save(tmp_path / "a.tif")
    png = cv2.imread(str(tmp_path / "a.png"), cv2.IMREAD_UNCHANGED)[..., [2, 1, 0, 3]]
    np.testing.assert_array_equal(png, tifffile.imread(tmp_path / "a.tif"))
    np.testing.assert_array_equal(png[known, :3], deep[known])


def test_composites(tmp_path, scene):
    matte = cutout(scene.image, scene.trimap)
    weight = matte.alpha[..., None]
    expected = weight * matte.foreground + (1 - weight) * [0, 1, 0]
    green = save(tmp_path / "green.png", np.full((5, 90, 3), (0, 255, 0), np.uint8))
    for background in ("lime", "#00ff00", (0, 255, 0), green):
        np.testing.assert_allclose(matte.composite(background), expected, atol=1e-6)
    matte.save(tmp_path / "a.jpg", background="lime")
    assert np.abs(load(tmp_path / "a.jpg") / 255 - expected).mean() < 0.01


def test_cropping_keeps_the_whole_subject(scene):
    matte = cutout(scene.image, scene.trimap)
    cropped = matte.cropped()
    assert cropped.alpha.size < matte.alpha.size / 1.5
    assert cropped.alpha.sum() == pytest.approx(matte.alpha.sum())


def test_formats_that_cannot_hold_the_result_are_refused(tmp_path, scene):
    matte = cutout(scene.image, scene.trimap)
    for write, name in [(matte.save, "a.jpg"), (matte.save_alpha, "a.jpg"), (matte.save, "a.gif")]:
        with pytest.raises(InputError, match=name):
            write(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_linear_light_composites_mix_light():
    matte = Matte(
        np.float32([[0, 0.5, 1]]), np.ones((1, 3, 3), np.float32), np.zeros((1, 3), np.uint8)
    )
    linear = dataclasses.replace(matte, linear_light=True).cropped()
    np.testing.assert_allclose(255 * matte.composite("black")[0, :, 0], [0, 127.5, 255])
    np.testing.assert_allclose(255 * linear.composite("black")[0, :, 0], [187.5, 255], atol=0.1)


@pytest.mark.parametrize(
    ("format", "options"),
    [("png", {}), ("tif", {}), ("webp", {"quality": 50}), ("JPEG", {"background": "red"})],
)
def test_bytes_and_open_files_get_what_a_path_gets(tmp_path, scene, format, options):
    matte, buffer = cutout(scene.image, scene.trimap), io.BytesIO()
    matte.save(tmp_path / f"a.{format}", **options)
    matte.save(buffer, format=format, **options)
    with (tmp_path / f"b.{format}").open("wb") as file:
        matte.save(file, **options)
    saved = {path.read_bytes() for path in tmp_path.iterdir()}
    assert saved == {buffer.getvalue()} == {matte.encode(format, **options)}


def test_a_nameless_file_gets_png_and_bad_requests_are_refused(scene):
    matte, buffer = cutout(scene.image, scene.trimap), io.BytesIO()
    matte.save_trimap(buffer)
    assert Image.open(buffer).format == "PNG" and np.array_equal(load(buffer), scene.trimap)
    for call, words in [
        (lambda: matte.save(io.StringIO()), '"wb"'),
        (lambda: matte.encode("gif"), "Unknown format"),
        (lambda: matte.encode("jpg"), "transparency"),
        (lambda: matte.encode("png", quality=90), "lossless"),
        (lambda: matte.encode("webp", quality=0.9), "1 to 100"),
    ]:
        with pytest.raises(InputError, match=words):
            call()


def test_pil_images_and_notebook_pictures(tmp_path, scene):
    matte = cutout(save(tmp_path / "a.png", scene.image, icc_profile=SRGB), scene.trimap)
    image = matte.to_pil()
    assert image.mode == "RGBA" and image.info["icc_profile"] == SRGB
    for content in (matte.encode("webp"), matte._repr_png_()):
        np.testing.assert_array_equal(load(io.BytesIO(content)), image)
    assert Image.open(io.BytesIO(matte.framed((1600, 400))._repr_png_())).size == (800, 200)
