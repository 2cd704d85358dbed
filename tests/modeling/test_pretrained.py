"""SAM and DINOv2 with the hub's weights, against what `transformers` computes."""

import numpy as np
import pytest

from deeplab_matting.errors import InputError
from deeplab_matting.exporting.segmenters import load_pretrained
from deeplab_matting.imaging.view_layout import DINO_SIDE
from deeplab_matting.modeling.pretrained import Linear, load_strictly
from deeplab_matting.runtime import segmenters
from tests.reference import make_segmenter_goldens as recipe
from tests.segmenters import shared_weights
from tests.support import REFERENCE

GOLDEN = np.load(REFERENCE / "segmenters.npz")


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return shared_weights(tmp_path_factory)


def test_dinov2_equals_transformers_and_its_int8_copy_is_close(weights):
    dino = load_pretrained(segmenters.DINO, weights)
    tokens = dino.norm(dino(recipe.photo(recipe.DINO_SIDE)[None])[-1])
    np.testing.assert_allclose(tokens[0, :, ::4], GOLDEN["dino"], atol=2e-3)

    rgb = recipe.photo(DINO_SIDE)[None]
    exact = dino.norm(dino(rgb)[-1]).numpy()[0]
    stored = segmenters.open_part(weights, "dino")(rgb=rgb)["features"][0, :, -384:].astype(float)
    lengths = np.linalg.norm(exact, axis=1) * np.linalg.norm(stored, axis=1)
    assert np.mean((exact * stored).sum(axis=1) / lengths) > 0.98


@pytest.mark.parametrize("case", ["click", "all"])
def test_sam_equals_transformers(weights, case):
    sam, side = load_pretrained(segmenters.SAM, weights), recipe.SAM_SIDE
    encoding = sam.encode(recipe.photo(side)[None], sam.trunk.position_grid(side))
    for name, level in encoding.items():
        np.testing.assert_allclose(level[0, ::5, ::5], GOLDEN[name], atol=1e-3)

    points = np.float32([recipe.KEEP, recipe.DROP, recipe.BOX[:2], recipe.BOX[2:]])
    kinds = np.eye(4, dtype=np.float32)[[1, 0, 2, 3]]
    if case == "click":
        kinds[1:] = 0  # these rows must then count for nothing
    answer = sam.decode(
        **encoding,
        points=(points + 0.5) / side,
        kinds=kinds,
        mask=recipe.rough_mask(),
        has_mask=np.float32([case == "all"]),
    )
    np.testing.assert_allclose(answer["masks"][:, ::3, ::3], GOLDEN[f"{case}_masks"], atol=5e-3)
    np.testing.assert_allclose(answer["scores"], GOLDEN[f"{case}_scores"], atol=1e-4)


@pytest.mark.parametrize(
    ("change", "culprit"),
    [
        ({"a.bias": None}, "a.bias is missing"),
        ({"b.bias": np.ones(3)}, "b.bias"),
        ({"a.weight": np.ones((2, 3))}, "a.weight"),
    ],
)
def test_any_mismatch_stops_loading(change, culprit):
    tensors = {"a.weight": np.ones((3, 2)), "a.bias": np.ones(3), "video.bias": np.ones(1)}
    layer = Linear("a", 2, 3)
    changed = {name: tensor for name, tensor in (tensors | change).items() if tensor is not None}
    with pytest.raises(InputError, match=culprit):
        load_strictly(layer, changed, ("video.",), "file")
    assert not layer.weight.numpy().any()
    load_strictly(layer, tensors, ("video.",), "file")
    assert layer.weight.numpy().all()
