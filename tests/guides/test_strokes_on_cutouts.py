import numpy as np

from deeplab_matting.guides.corrections import KEEP
from deeplab_matting.guides.scribbles import read_scribbles
from deeplab_matting.imaging.photo import read_photo
from tests.support import to_bytes


def test_a_layer_and_a_painted_copy_give_the_same_strokes(scene):
    cutout = np.dstack([scene.image * (scene.alpha > 0)[..., None], to_bytes(scene.alpha)])
    for painted in (np.zeros_like(cutout), cutout.copy()):
        painted[20:22, 20:24] = 255
        strokes = read_scribbles(painted, read_photo(cutout))
        assert np.count_nonzero(strokes) == np.count_nonzero(strokes == KEEP) == 8
