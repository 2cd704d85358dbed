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
    np.testing.assert_allclose(
        refiner({"hints": to_float(hints)})["alpha"], shipped["alpha"], atol=2e-3
    )
    assert sum(file.stat().st_size for file in BUNDLED_REFINER.iterdir()) < 8e6
