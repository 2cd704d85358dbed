import cv2
import numpy as np
import pytest

from deeplab_matting.guides.masks import read_mask
from deeplab_matting.guides.trimaps import read_trimap
from deeplab_matting.imaging.photo import read_photo
from tests.support import save, stored_as, to_bytes
from tests.support import scene as make_scene


def overlap(mask, scene):
    found, true = cv2.resize(mask, scene.alpha.shape[::-1]) > 127, scene.alpha > 0.5
    return (found & true).sum() / (found | true).sum()


@pytest.mark.parametrize("orientation, width", [(2, 128), (3, 128), (6, 128), (6, 96), (8, 96)])
@pytest.mark.parametrize("ignored", [False, True])
def test_guides_are_turned_only_if_their_maker_ignored_exif(tmp_path, orientation, width, ignored):
    scene = make_scene(96, width)
    stored, exif = stored_as(scene.image, orientation)
    photo = read_photo(save(tmp_path / "a.jpg", stored, exif=exif))
    mask, trimap = (
        np.asarray(stored_as(guide, orientation if ignored else 1)[0])
        for guide in (to_bytes(scene.alpha > 0.5), scene.trimap)
    )
    assert overlap(read_mask(mask, photo), scene) == 1
    assert overlap(read_mask(cv2.resize(mask, (80, 80)), photo), scene) > 0.95
    np.testing.assert_array_equal(read_trimap(trimap, photo), scene.trimap)


@pytest.mark.parametrize("above", [0, 16])
def test_padding_is_cut_off(above):
    scene = make_scene(96, 128)
    padded = np.pad(to_bytes(scene.alpha), [(above, 32 - above), (0, 0)])
    mask = read_mask(cv2.resize(padded, (64, 64)), read_photo(scene.image))
    assert mask.shape == (48, 64) and overlap(mask, scene) > 0.95
