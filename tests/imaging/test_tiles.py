import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deeplab_matting.imaging.tiles import paste_tiles, plan_tiles


@given(seed=st.integers(0, 99), size=st.integers(40, 200), share=st.sampled_from([1e-4, 0.01, 1]))
def test_tiles_reassemble_every_unknown_pixel(seed, size, share):
    rng = np.random.default_rng(seed)
    source = rng.random((*rng.integers(1, 300, 2), 3), np.float32)
    unknown, target = source[..., 0] < share, np.zeros_like(source)
    tiles = plan_tiles(unknown, size, margin=8)
    paste_tiles(((tile, (source[tile.window.slices],)) for tile in tiles), (target,))
    np.testing.assert_allclose(target[unknown], source[unknown], atol=1e-6)
    assert all(tile.window.top % 16 == tile.window.left % 16 == 0 for tile in tiles)


def test_tiles_that_disagree_fade_into_each_other():
    target = np.zeros((200, 200), np.float32)
    tiles = plan_tiles(np.ones(target.shape, bool), 100, margin=0)
    paste_tiles(
        ((t, (np.full(t.window.shape, k % 2, "f"),)) for k, t in enumerate(tiles)), (target,)
    )
    assert np.ptp(target) == 1
    assert max(np.abs(np.diff(target, axis=axis)).max() for axis in (0, 1)) < 0.04


def test_known_areas_are_skipped():
    unknown = np.zeros((1000, 1000), bool)
    unknown[5, 5] = unknown[990, 990] = True
    assert sum(np.prod(tile.window.shape) for tile in plan_tiles(unknown, 200, 16)) < 5000
