import io
import shutil

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from tensorflow.python.eager import context

from deeplab_matting import InputError, cutout, load_matter
from deeplab_matting.exporting.export import ExportOptions, export_model
from deeplab_matting.exporting.signatures import _hide_background
from deeplab_matting.guides.trimaps import snap_greys
from deeplab_matting.imaging.faint import hide_background
from deeplab_matting.runtime.manifest import read_manifest
from tests.support import TINY, load, python, save, seeded_network, stored_as
from tests.support import scene as make_scene


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "7"
    export_model(seeded_network(**TINY), folder, ExportOptions(max_pixels=20_000))
    return folder


@pytest.fixture(scope="module")
def served(export):
    return tf.saved_model.load(str(export))


@pytest.fixture(scope="module")
def matter(export):
    return load_matter(model=export.parent, precision="float32")


def serve(served, image, trimap):
    outputs = served.signatures["serving_default"](
        image=tf.constant(image), trimap=tf.constant(trimap)
    )
    return outputs["alpha"].numpy(), outputs["foreground"].numpy()


def encoded(pixels, format_name="PNG", **options):
    buffer = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(
        buffer, format_name, **options
    )
    return buffer.getvalue()


def serve_files(served, image, trimap):
    outputs = served.signatures["cutout_png"](
        image_bytes=tf.constant([image]), trimap_bytes=tf.constant([trimap])
    )
    return load(io.BytesIO(outputs["png_bytes"].numpy()[0]))


@pytest.mark.parametrize("shape", [(48, 64), (37, 53), (17, 130)])
def test_the_signature_and_the_command_agree_at_any_size(served, matter, shape):
    scene = make_scene(*shape)
    trimaps = np.stack([scene.trimap, np.where(scene.trimap == 128, 102, scene.trimap)])
    alpha, foreground = serve(served, np.stack([scene.image] * 2), trimaps)
    matte = matter(scene.image, scene.trimap)
    np.testing.assert_allclose(alpha, [matte.alpha] * 2, atol=2.1e-3)
    np.testing.assert_allclose(foreground[1], matte.foreground, atol=1e-4)
    assert np.isin(alpha[0][scene.trimap != 128], [0, 1]).all()


def test_a_network_needs_no_known_region(served, matter):
    image, trimap = np.uint8([[[9, 99, 199]]]), np.uint8([[128]])
    assert 0 < serve(served, image[None], trimap[None])[0].item() < 1
    assert 0 < matter(image, trimap).alpha.item() < 1


def test_greys_are_read_alike_in_the_graph(scene):
    noisy = load(
        io.BytesIO(encoded(np.where(scene.trimap == 128, 90, scene.trimap), "JPEG", quality=50))
    )
    in_graph = tf.function(lambda grey: snap_greys(grey, tf.experimental.numpy))(tf.constant(noisy))
    np.testing.assert_array_equal(in_graph, snap_greys(noisy))


@pytest.mark.parametrize("format_name", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation, endian", [(k, "<>"[k % 2]) for k in range(1, 9)])
def test_the_png_signature_applies_exif(
    served, matter, tmp_path, scene, format_name, orientation, endian
):
    stored, exif = stored_as(scene.image, orientation)
    exif.endian, exif[0x010F] = endian, "a camera"
    (tmp_path / "photo").write_bytes(encoded(stored, format_name, exif=exif))
    matter(tmp_path / "photo", scene.trimap).save(tmp_path / "expected.png")
    rgba = serve_files(served, (tmp_path / "photo").read_bytes(), encoded(scene.trimap))
    assert np.abs(rgba.astype(int) - load(tmp_path / "expected.png")).max() <= 2


def test_bad_requests_say_why(served, scene):
    photo, trimap = encoded(scene.image), encoded(scene.trimap)
    grey_photo = np.random.default_rng(0).integers(0, 256, scene.trimap.shape, np.uint8)
    labels_in_alpha = np.dstack([np.full_like(scene.image, 255), scene.trimap])
    for files, words in [
        ((photo, encoded(scene.trimap[1:])), "differ in size"),
        ((encoded(np.zeros((200, 200), np.uint8), "JPEG"), trimap), "20000 pixels"),
        ((encoded(scene.image, "WEBP"), trimap), "JPEG or PNG"),
        ((trimap, photo), "swapped"),
        ((trimap, encoded(grey_photo)), "swapped"),
        ((photo, encoded(scene.trimap // 127)), "black, grey and white"),
        ((photo, encoded(scene.trimap // 127 * np.uint16(150))), "black, grey and white"),
        ((photo, encoded(labels_in_alpha)), "black, grey and white"),
    ]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=words):
            serve_files(served, *files)
    with pytest.raises(tf.errors.InvalidArgumentError, match="20000 pixels"):
        serve(served, np.zeros((1, 200, 200, 3), np.uint8), np.zeros((1, 200, 200), np.uint8))


@pytest.mark.parametrize(
    "levels, refusal",
    [
        ((2, 3, 1), r"labels \[1 2 3\]"),
        ((0, 255, 15), r"labels \[0 15 255\]"),
        ((0, 255, 57), r"labels \[0 57 255\]"),
        ((0, 0, 15), r"labels \[0 15\]"),
        ((0, 0, 1), None),
        ((0, 57, 255), None),
        ((0, 0, 0), None),
    ],
)
def test_label_images_are_read_or_refused_as_in_the_command(served, matter, scene, levels, refusal):
    labels = np.uint8(levels)[scene.trimap // 127]
    ways = [
        lambda: 255 * serve(served, scene.image[None], labels[None])[0][0],
        lambda: serve_files(served, encoded(scene.image), encoded(labels))[..., 3],
        lambda: serve_files(served, encoded(scene.image), encoded(np.uint16(labels)))[..., 3],
    ]
    if refusal is None:
        for way in ways:
            np.testing.assert_allclose(way(), 255 * matter(scene.image, labels).alpha, atol=1)
        return
    with pytest.raises(InputError, match="--labels"):
        matter(scene.image, labels)
    for way in ways:
        with pytest.raises(tf.errors.InvalidArgumentError, match=refusal):
            way()


def test_faint_pixels_are_evened_alike_in_the_graph():
    photo, colours = np.random.default_rng(0).random((2, 2, 40, 450, 3), np.float32)
    alpha = 0.01 + 0.4 * np.random.default_rng(1).random((2, 40, 450), np.float32)
    in_graph = tf.function(_hide_background)(photo, alpha, colours).numpy()
    for layers in zip(photo, alpha, colours, strict=True):
        hide_background(*layers)
    np.testing.assert_allclose(in_graph, colours, atol=1e-5)


def test_tensorflow_servings_loader_needs_none_of_our_code(export, served, tmp_path, scene):
    np.savez(tmp_path / "in.npz", image=scene.image[None], trimap=scene.trimap[None])
    script = f"""
import sys, numpy as np, tensorflow.compat.v1 as tf
sys.modules["deeplab_matting"] = None
with tf.Session(graph=tf.Graph()) as session:
    model = tf.saved_model.loader.load(session, ["serve"], {str(export)!r})
    signature = model.signature_def["serving_default"]
    feed = {{signature.inputs[name].name: value for name, value in np.load("in.npz").items()}}
    np.save("alpha.npy", session.run(signature.outputs["alpha"].name, feed))
"""
    result = python("-c", script, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    expected = serve(served, scene.image[None], scene.trimap[None])[0]
    np.testing.assert_allclose(np.load(tmp_path / "alpha.npy"), expected, atol=1e-5)


def test_tiles_agree_with_the_whole_photo_and_respect_the_budget(export, matter):
    scene, seen = make_scene(1100, 1500), []
    options = {"model": export, "precision": "float32"}
    tiled = load_matter(
        **options, memory_gb=1.28, progress=lambda tiles: seen.extend(tiles) or tiles
    )
    whole = load_matter(**options, canvas=1505)(scene.image, scene.trimap).alpha
    assert np.abs(tiled(scene.image, scene.trimap).alpha - whole)[scene.trimap == 128].mean() < 0.01
    # Past 1 GB of libraries and the photo's own arrays, the largest window's float32s must fit.
    room = 0.28e9 - 48 * scene.trimap.size
    largest = max(np.prod(tile.window.shape) for tile in seen)
    assert 0.1 * room < 4 * read_manifest(export).floats_per_pixel * largest < room
    with pytest.raises(InputError, match="raise memory_gb"):
        load_matter(**options, memory_gb=0.5)(scene.image, scene.trimap)


def test_new_sizes_trace_nothing(export):
    matter = load_matter(model=export)
    matter(*make_scene(40, 40)[:2])
    functions = context.context().list_function_names()
    for shape in [(41, 90), (130, 57), (200, 210)]:
        matter(*make_scene(*shape)[:2])
    assert context.context().list_function_names() <= functions


def test_signatures_may_run_in_bfloat16(served, tmp_path, scene):
    options = ExportOptions(precision="bfloat16")
    export_model(seeded_network(**TINY), tmp_path / "m", options)
    reduced, full = (
        serve(model, scene.image[None], scene.trimap[None])[0]
        for model in (tf.saved_model.load(str(tmp_path / "m")), served)
    )
    assert 0 < np.abs(reduced - full)[0, scene.trimap == 128].mean() < 1 / 255


def test_the_canvas_pads_as_the_authors_do(export, scene):
    image, trimap = (
        np.full((1, 101, 101, 3), 0.5, np.float32),
        np.zeros((1, 101, 101, 1), np.float32),
    )
    image[0, :48, :64], trimap[0, :48, :64, 0] = scene.image / 255, scene.trimap / 255
    expected = seeded_network(**TINY)({"image": image, "trimap": trimap})["alpha"].numpy()[
        0, :48, :64, 0
    ]
    alpha = load_matter(model=export, canvas=101, precision="float32")(
        scene.image, scene.trimap
    ).alpha
    np.testing.assert_allclose(alpha[scene.trimap == 128], expected[scene.trimap == 128], atol=1e-4)


def test_litert_gives_the_same_matte_without_tensorflow(matter, tmp_path):
    export_model(seeded_network(**TINY), tmp_path / "lite", ExportOptions("tflite"))
    scene = make_scene(70, 51)
    save(tmp_path / "a.png", scene.image)
    save(tmp_path / "t.png", scene.trimap)
    script = """
import sys, numpy, deeplab_matting
sys.modules["tensorflow"] = None
numpy.save("alpha.npy", deeplab_matting.cutout("a.png", "t.png", model="lite/model.tflite").alpha)
"""
    assert python("-c", script, cwd=tmp_path).returncode == 0
    np.testing.assert_allclose(
        np.load(tmp_path / "alpha.npy"), matter(scene.image, scene.trimap).alpha, atol=1e-3
    )


def test_without_a_foreground_decoder_colours_are_estimated(tmp_path, scene):
    export_model(
        seeded_network(**TINY, foreground_decoder=False, context_encoder=False), tmp_path / "m"
    )
    matte, outside = (
        cutout(scene.image, scene.trimap, model=tmp_path / "m"),
        (scene.trimap == 128) & (scene.alpha == 0),
    )
    errors = [
        np.abs(colours - scene.foreground)[outside].mean()
        for colours in (matte.foreground, scene.image / 255)
    ]
    assert errors[0] < 0.8 * errors[1]


def test_nothing_is_overwritten_unasked_or_left_half_written(export, tmp_path):
    shutil.copytree(export, tmp_path / "old")
    broken = seeded_network(**TINY, context_encoder=False, foreground_decoder=False)
    broken.alpha_decoder.head.shift.assign([np.nan])
    with pytest.raises(InputError, match="--overwrite"):
        export_model(broken, tmp_path / "old")
    with pytest.raises(InputError, match="other files"):
        export_model(broken, tmp_path, ExportOptions(overwrite=True))
    with pytest.raises(InputError, match="nothing was written"):
        export_model(broken, tmp_path / "old", ExportOptions(overwrite=True))
    assert [path.name for path in tmp_path.iterdir()] == ["old"]
    assert (tmp_path / "old" / "saved_model.pb").read_bytes() == (
        export / "saved_model.pb"
    ).read_bytes()


def test_damaged_and_newer_exports_are_explained(export, tmp_path):
    shutil.copytree(export, tmp_path / "m")
    for name in ("variables/variables.data-00000-of-00001", "assets.extra/window_float32.pb"):
        content = (tmp_path / "m" / name).read_bytes()
        for kept in (0, len(content) // 2):
            (tmp_path / "m" / name).write_bytes(content[:kept])
            with pytest.raises(InputError, match="damaged"):
                load_matter(model=tmp_path / "m", precision="float32")
        (tmp_path / "m" / name).write_bytes(content)
    (tmp_path / "m" / "matting.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="newer release"):
        load_matter(model=tmp_path / "m")
