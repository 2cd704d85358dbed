"""How prompts, scribbles and masks combine. A stand-in finder records what it is asked."""

import numpy as np
import pytest

from deeplab_matting import InputError, NoSubjectError, cutout
from deeplab_matting.guides import corrections
from deeplab_matting.guides.reading import Given, read_guide
from deeplab_matting.imaging.photo import read_photo
from tests.support import scene, to_bytes

SCENE = scene(144, 192)
PHOTO, MASK = read_photo(SCENE.image), to_bytes(SCENE.alpha > 0.5)


class Finder:
    correct_with_scribbles = staticmethod(corrections.correct_with_scribbles)

    def __init__(self, clear=True):
        self.calls, self._clear = [], clear

    def __call__(self, photo, prompts=None, mask=None):
        self.calls.append((bool(prompts), mask is not None))
        if not (prompts or self._clear):
            raise NoSubjectError("no clear subject")
        return MASK.copy()


def layer(**strokes):
    rgba = np.zeros((144, 192, 4), np.uint8)
    for name, window in strokes.items():
        rgba[window] = *[{"white": 255, "black": 0, "grey": 128}[name]] * 3, 255
    return rgba


INSIDE, OUTSIDE = np.s_[60:66, 70:84], np.s_[5:10, 150:180]


@pytest.mark.parametrize(
    "given, calls",
    [
        (Given(), [(False, False)]),
        (Given(mask=MASK, keep=[], automatic=np.False_), []),
        (Given(mask=MASK, scribbles=layer(black=INSIDE)), []),
        (Given(scribbles=layer(white=INSIDE, black=OUTSIDE)), []),
        (Given(scribbles=layer(black=OUTSIDE)), [(False, False)]),
        (Given(scribbles=layer(white=INSIDE, black=OUTSIDE), automatic=True), [(False, False)]),
        (Given(mask=MASK, drop=[(170, 9)]), [(True, True)]),
        (Given(keep=[(76, 64)]), [(True, False)]),
        (Given(keep=[(76, 64)], automatic=True), [(False, False), (True, True)]),
    ],
)
def test_the_segmenters_run_only_when_they_are_needed(given, calls):
    finder = Finder()
    assert (read_guide(PHOTO, given, finder).trimap == 255).any()
    assert finder.calls == calls


def test_a_click_chooses_the_subject_where_none_is_clear():
    assert read_guide(PHOTO, Given(keep=[(76, 64)], automatic=True), Finder(False)).trimap.any()
    with pytest.raises(InputError, match="no clear subject"):
        read_guide(PHOTO, Given(), Finder(False))


@pytest.mark.parametrize("method", ["refined", "sparse"])
def test_scribbles_hold_in_the_matte(method):
    soft = np.s_[100:140, 60:90]
    scribbles = layer(white=OUTSIDE, black=INSIDE, grey=soft)
    matte = cutout(SCENE.image, mask=MASK, scribbles=scribbles, method=method)
    assert (matte.alpha[OUTSIDE] == 1).all() and not matte.alpha[INSIDE].any()
    errors = [np.abs(alpha - SCENE.alpha)[soft].mean() for alpha in (matte.alpha, MASK / 255)]
    assert errors[0] < 0.9 * errors[1]


@pytest.mark.parametrize(
    "keywords, words",
    [
        ({"trimap": SCENE.trimap, "keep": [(1, 1)]}, "do not go together"),
        ({"mask": MASK, "box": (0, 0, 9, 9)}, "do not go together"),
        ({"labels": "keep:1"}, "--trimap and --mask only"),
        ({"box": (0, 0, 200, 100)}, "192 x 144"),
    ],
)
def test_bad_combinations_are_refused_before_any_download(keywords, words, monkeypatch):
    monkeypatch.setenv("DEEPLAB_MATTING_WEIGHTS", "/dev/null/absent")
    with pytest.raises(InputError, match=words):
        cutout(SCENE.image, **keywords)
