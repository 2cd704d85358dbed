import numpy as np

from deeplab_matting.classical.hints import compute_hints
from deeplab_matting.imaging.hint_layout import HINTS, channel_numbers
from deeplab_matting.imaging.photo import to_float
from deeplab_matting.methods.table import BUNDLED_REFINER
from deeplab_matting.modeling.refiner import Refiner, RefinerOptions
from deeplab_matting.runtime.litert import LiteRtModel
from deeplab_matting.runtime.manifest import read_manifest
from deeplab_matting.training.config import InitConfig
from deeplab_matting.training.models import initialise
from tests.support import REFERENCE, to_bytes


def test_untrained_it_returns_the_classical_answer(scene):
    hints = to_float(compute_hints(to_float(scene.image), scene.trimap, version=1))[None]
    outputs, channels = (
        Refiner(RefinerOptions(0.25, hints=1))({"hints": hints}),
        channel_numbers(HINTS[1]),
    )
    np.testing.assert_allclose(outputs["alpha"], hints[..., channels["sparse"]], atol=1e-6)
    np.testing.assert_allclose(outputs["foreground"], hints[..., channels["foreground"]], atol=1e-6)


def test_the_bundled_weights_are_the_bundled_model_and_fit_the_size_limit(scene):
    manifest = read_manifest(BUNDLED_REFINER)
    hints = compute_hints(to_float(scene.image), scene.trimap, version=manifest.hints)[None]
    refiner = Refiner(RefinerOptions(hints=manifest.hints))
    initialise(refiner, InitConfig(source="bundled"))
    shipped = LiteRtModel(manifest, threads=1)(hints=hints)
    for name, exact in refiner({"hints": to_float(hints)}).items():
        error = np.abs(np.asarray(exact) - shipped[name])[0, scene.trimap == 128]
        assert error.mean() < 1 / 255 and error.max() < 0.03  # the shipped model computes in int8
    assert sum(file.stat().st_size for file in BUNDLED_REFINER.iterdir()) < 8e6


def test_the_bundled_models_hints_are_held(scene):
    """A change to these values needs a new version of the hints: exports were trained on them."""
    manifest, mask = read_manifest(BUNDLED_REFINER), to_bytes(np.roll(scene.alpha, 2, 1) > 0.5)
    assert (manifest.hints, manifest.stride, manifest.margin) == (2, 16, 16)
    golden, image = np.load(REFERENCE / "hints_2.npz"), to_float(scene.image)
    for name, guide in {
        "mask": (scene.trimap, mask),
        "glass": (scene.trimap.clip(0, 128),),
    }.items():
        error = np.abs(compute_hints(image, *guide, version=2).astype(int) - golden[name])
        assert error.mean(axis=(0, 1)).max() < 0.1
