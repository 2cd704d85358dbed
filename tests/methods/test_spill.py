import numpy as np
import pytest

from deeplab_matting.imaging.colours import composite
from deeplab_matting.imaging.photo import quantize
from deeplab_matting.methods.spill import remove_spill

DEPTH = (80 - np.hypot(*np.mgrid[-120:120, -120:120])).astype(np.float32)
ALPHA = np.clip(DEPTH + 0.5, 0, 1)
GREEN, RED, BLUE = (0.1, 0.7, 0.25), (0.75, 0.1, 0.1), (0.1, 0.2, 0.8)


def lit_by(wall, colour, spill=0.4, texture=0.0):
    """The colours of a disc whose rim the wall tints, before and after correction."""
    wall, colour = np.float32(wall), np.float32(colour)
    colours = composite(wall, spill * np.exp(-DEPTH.clip(0) / 1.5), colour)
    behind = wall * (1 + texture * np.random.default_rng(0).normal(size=(*ALPHA.shape, 1)))
    corrected = colours.copy()
    remove_spill(quantize(composite(colours, ALPHA, np.float32(behind))), ALPHA, corrected)
    return colours, corrected


@pytest.mark.parametrize("wall", [GREEN, RED, BLUE])
def test_a_screens_rim_goes_and_the_inside_is_untouched(wall):
    before, after = lit_by(wall, (0.7, 0.7, 0.7))

    def tint(colours):
        strongest = np.argmax(wall)
        return (colours[..., strongest] - np.delete(colours, strongest, 2).max(2))[ALPHA > 0].max()

    assert tint(before) > 0.15 and tint(after) < 0.02
    np.testing.assert_array_equal(after[DEPTH > 10], before[DEPTH > 10])


@pytest.mark.parametrize("colour", [(0.2, 0.6, 0.2), (0.9, 0.8, 0.1)], ids=["green", "yellow"])
def test_a_subject_keeps_its_own_colour(colour):
    before, after = lit_by(GREEN, colour, spill=0)
    np.testing.assert_allclose(after, before, atol=1e-3)


@pytest.mark.parametrize(
    "wall, texture", [((0.5, 0.6, 0.5), 0), (GREEN, 0.25)], ids=["dull wall", "grass"]
)
def test_other_backgrounds_change_nothing(wall, texture):
    before, after = lit_by(wall, (0.7, 0.7, 0.7), texture=texture)
    np.testing.assert_array_equal(after, before)
