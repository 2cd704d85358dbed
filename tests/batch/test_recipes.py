import shutil

import numpy as np
import pytest

from deeplab_matting.batch.options import Loading, Options
from deeplab_matting.batch.recipes import recipe_of
from deeplab_matting.guides.finder import BUNDLED_HEAD
from deeplab_matting.imaging.background import read_background


def test_the_recipe_follows_every_setting_and_every_pixel_of_the_background():
    plain = np.zeros((99, 99, 3), np.uint8)
    dotted = plain.copy()
    dotted[50, 50] = 1
    texts = {"size": "100x80", "margin": "0.1", "background": "white", "quality": "70"}
    texts |= {"band": "3", "crop": "true", "linear_light": "on"}
    options = [Options(), *(Options.parse({name: text}) for name, text in texts.items())]
    options += [Options(background=read_background(pixels)) for pixels in (plain, dotted)]
    loadings = [Loading("sparse"), Loading(memory_gb=2), Loading(canvas=9)]
    recipes = [recipe_of(Loading(), each) for each in options]
    recipes += [recipe_of(each, Options()) for each in loadings]
    assert len(set(recipes)) == len(recipes)
    assert recipe_of(Loading("refined"), Options()) == recipes[0]


@pytest.mark.parametrize(
    "guides, texts, counts",
    [
        ([], {}, True),
        (["scribbles"], {}, True),
        (["mask"], {"keep": "1,1"}, True),
        (["mask", "scribbles"], {}, False),
        (["trimap"], {}, False),
    ],
)
def test_the_subject_head_counts_wherever_it_may_run(tmp_path, guides, texts, counts):
    head = shutil.copytree(BUNDLED_HEAD, tmp_path / "head")
    (head / "model.tflite").write_bytes(b"another")
    loadings = Loading(), Loading(subject_head=str(head))
    ours, theirs = (recipe_of(each, Options.parse(texts), guides) for each in loadings)
    assert (ours != theirs) == counts
