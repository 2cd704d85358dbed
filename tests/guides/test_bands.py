import numpy as np
import pytest

from deeplab_matting import InputError, cutout
from deeplab_matting.guides.bands import guide_from_mask
from tests.support import scene as make_scene
from tests.support import to_bytes


def test_the_band_scales_with_the_photo_and_can_be_set():
    def unknown_share(factor, band=None):
        scene = make_scene(240 * factor, 320 * factor)
        return np.mean(
            guide_from_mask(to_bytes(scene.alpha > 0.5), scene.alpha.shape, band).trimap == 128
        )

    assert unknown_share(1) == pytest.approx(unknown_share(4), rel=0.25)
    assert unknown_share(1, band=20) == pytest.approx(2 * unknown_share(1, band=10), rel=0.1)


def test_a_subject_thinner_than_the_band_survives():
    mask = np.zeros((100, 100), bool)
    mask[10:90, 48:52] = True
    assert (guide_from_mask(to_bytes(mask), mask.shape, band=20).trimap == 255).any()


@pytest.mark.parametrize("band", [-1, 1e308, float("nan"), "8"])
def test_a_band_that_is_no_width_is_refused_before_any_download(scene, band, monkeypatch):
    monkeypatch.setenv("DEEPLAB_MATTING_WEIGHTS", "/dev/null/absent")
    with pytest.raises(InputError, match="A band of"):
        cutout(scene.image, band=band)
