import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from deeplab_matting import InputError
from deeplab_matting.batch.options import Loading, Options
from deeplab_matting.batch.recipes import recipe_of
from deeplab_matting.batch.settings import Setting, whole_numbers
from tests.support import load, save

LISTING = {"size": "100x80", "margin": "0.1", "background": "white", "quality": "70"}


def test_bytes_the_command_and_a_folder_job_give_one_picture(command, tmp_path, scene):
    photo = save(tmp_path / "photos" / "a.png", scene.image)
    trimap = save(tmp_path / "trimaps" / "a.png", scene.trimap)
    options = Options.parse(LISTING)
    result = options.cut_out(Loading().load(), photo.read_bytes(), {"trimap": trimap.read_bytes()})
    command("cutout", image=photo, trimap=trimap, output=tmp_path / "a.jpg", **LISTING)
    assert (tmp_path / "a.jpg").read_bytes() == options.encode(result, "cutout", "a.jpg")

    job = {"image": photo.parent, "trimap": trimap.parent, "format": "jpg", **LISTING}
    job |= {name: tmp_path / name for name in ("output", "alpha_output", "trimap_output")}
    assert command("cutout", **job)[0] == 0
    np.testing.assert_array_equal(load(tmp_path / "output" / "a.jpg"), load(tmp_path / "a.jpg"))
    np.testing.assert_array_equal(load(tmp_path / "trimap_output" / "a.png"), scene.trimap)
    with Image.open(tmp_path / "alpha_output" / "a.png") as alpha:
        assert alpha.size == (100, 80) and alpha.getbbox() == pytest.approx((18, 8, 82, 72), abs=2)
    (tmp_path / "alpha_output" / "a.png").unlink()
    assert command("cutout", **job)[1].startswith("1 cut out")
    assert command("cutout", **job | {"quality": 20})[1].startswith("1 cut out")
    assert (tmp_path / "output" / "a.jpg").stat().st_size < (tmp_path / "a.jpg").stat().st_size


@pytest.mark.parametrize(
    "flag",
    [
        "size=1000",
        "size=0x5",
        "size=99999x99999",
        "margin=10",
        "margin=nan",
        "quality=0",
        "quality=90",
        "band=-1",
        "band=1e308",
    ],
)
def test_a_bad_option_is_named_before_any_work(refused, tmp_path, flag):
    (tmp_path / "a.png").touch()
    files = {"image": tmp_path / "a.png", "mask": tmp_path / "a.png", "output": tmp_path / "o.png"}
    assert f"--{flag.split('=')[0]}" in refused("cutout", f"--{flag}", **files)


@given(st.sampled_from(list(Options.described())), st.text() | st.text("0123456789x.,-e#"))
def test_any_text_is_parsed_or_refused_in_one_line(name, text):
    try:
        Options.parse({name: text})
    except InputError as error:
        assert str(error).startswith(f"--{name}: ") and len(str(error).splitlines()) == 1


def test_text_never_names_a_file(tmp_path, scene):
    with pytest.raises(InputError, match="not a colour"):
        Options.parse({"background": str(save(tmp_path / "secret.png", scene.image))})
    with pytest.raises(InputError, match="Unknown option"):
        Options.parse({"model": str(tmp_path)})


def test_a_new_field_is_parsed_passed_on_and_digested(scene):
    @dataclasses.dataclass(frozen=True)
    class WithClicks(Options):
        keep: tuple = Setting("", whole_numbers("1,2"), repeated=True, for_matter=True).field(())

    options = WithClicks.parse({"keep": ["1,2", "3, 4"], "size": ""})
    passed = options.cut_out(lambda image, **keywords: keywords, None, {"mask": "m"}).whole
    assert passed == {"mask": "m", "keep": ((1, 2), (3, 4))}
    assert recipe_of(Loading(), options) != recipe_of(Loading(), WithClicks())
