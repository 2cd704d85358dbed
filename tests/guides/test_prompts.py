import numpy as np
import pytest

from deeplab_matting.errors import InputError
from deeplab_matting.guides.prompts import Prompts, read_prompts
from deeplab_matting.imaging.photo import read_photo

PHOTO = read_photo(np.zeros((30, 40, 3), np.uint8))


@pytest.mark.parametrize("keep", ["3,4", ["3, 4"], (3, 4), [(3, 4)], np.array([[3.0, 4.0]])])
def test_a_click_reads_alike_in_every_form(keep):
    assert read_prompts(keep=keep) == Prompts(keep=((3, 4),))


def test_a_box_may_be_drawn_from_any_corner():
    assert read_prompts("30,2,10,20") == read_prompts((10, 2, 30, 20)) == Prompts((10, 2, 30, 20))
    assert not read_prompts(None, [], ())


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"box": "1,2,3"}, "X0,Y0,X1,Y1"),
        ({"box": "0.1,0.1,0.9,0.9"}, "in pixels"),
        ({"box": 5}, "X0,Y0,X1,Y1"),
        ({"keep": ["1,nan"]}, "X,Y"),
        ({"drop": ["a\nb"]}, "X,Y"),
        ({"keep": 5}, "X,Y"),
        ({"keep": ["1,2"], "drop": ["1,2"]}, "both"),
        ({"drop": [(1, 2)] * 101}, "at most 100"),
    ],
)
def test_bad_prompts_get_one_line(given, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_prompts(**given)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "given", [{"box": "0,0,41,30"}, {"box": "-1,0,4,3"}, {"keep": "40,0"}, {"drop": "0,-1"}]
)
def test_a_prompt_outside_is_refused_with_the_photo_s_size(given):
    read_prompts("0,0,40,30", "39,29", "0,0").check_inside(PHOTO)
    with pytest.raises(InputError, match="40 x 30"):
        read_prompts(**given).check_inside(PHOTO)
