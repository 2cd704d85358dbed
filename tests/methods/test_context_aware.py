"""The paper's network as it ships. tests/test_matter.py holds it to every method's promises."""

import numpy as np
import pytest

from deeplab_matting import cutout, load_matter
from deeplab_matting.evaluation import entrants, scoring
from deeplab_matting.evaluation.datasets import open_dataset
from deeplab_matting.imaging.colours import composite, to_linear, to_stored
from deeplab_matting.imaging.photo import quantize
from deeplab_matting.imaging.trimap import trimap_around
from deeplab_matting.methods.context_aware import ContextAwareMethod
from deeplab_matting.methods.method import NetworkOptions
from deeplab_matting.methods.table import BUNDLED_CONTEXT_AWARE
from deeplab_matting.runtime.manifest import read_manifest
from tests.methods.drawings import HAIRY, SOFT
from tests.support import python, scene


def test_it_is_small_and_needs_no_tensorflow():
    assert sum(file.stat().st_size for file in BUNDLED_CONTEXT_AWARE.iterdir()) < 15e6
    script = """
import sys
sys.modules["tensorflow"] = sys.modules["keras"] = None
from deeplab_matting import cutout, load_matter
from deeplab_matting.evaluation import entrants, scoring
from deeplab_matting.evaluation.datasets import open_dataset
from deeplab_matting.imaging.sample import DEMO_PHOTO, DEMO_TRIMAP
assert 0.1 < cutout(DEMO_PHOTO, DEMO_TRIMAP, method="context_aware").alpha.mean() < 0.9
"""
    assert python("-c", script).returncode == 0


@pytest.mark.parametrize("front, back", [(240, 12), (25, 250)])
def test_it_gives_the_kind_of_alpha_that_is_asked_for(front, back):
    layers = [np.full(3, level / 255, np.float32) for level in (front, back)]
    photo = quantize(to_stored(composite(to_linear(layers[0]), HAIRY, to_linear(layers[1]))))
    stored = (photo[..., 0] - np.float32(back)) / (front - back)
    for linear_light, right, wrong in [(True, HAIRY, stored), (False, stored, HAIRY)]:
        alpha = cutout(
            photo, trimap_around(HAIRY, 8), method="context_aware", linear_light=linear_light
        ).alpha
        assert np.abs(alpha - right)[SOFT].mean() < 0.8 * np.abs(alpha - wrong)[SOFT].mean()


def test_the_network_alone_beats_pymattings_best(third_party):
    dataset = open_dataset(third_party / "data" / "alphamatting", "Trimap1")
    alone = entrants.from_matter(load_matter("context_aware", canvas=801))
    results = scoring.score_cases(dataset, {"alone": alone})
    assert np.mean([result["alone"]["sad"] for result in results]) < 3.8  # theirs is 4.29


def test_tiles_agree_with_the_whole_photo():
    small, tiles = scene(120, 160), []
    image, trimap = np.tile(small.image, (5, 4, 1)), np.tile(small.trimap, (5, 4))
    manifest = read_manifest(BUNDLED_CONTEXT_AWARE)
    tiled, whole = (
        ContextAwareMethod(manifest, NetworkOptions(**options)).run_network(image, trimap)[0]
        for options in ({"progress": lambda plan: tiles.extend(plan) or plan}, {"canvas": 641})
    )
    assert len(tiles) > 1 and np.abs(tiled - whole)[trimap == 128].mean() < 0.01
