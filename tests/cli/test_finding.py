import numpy as np
import pytest

from tests.segmenters import iou, shared_weights, still_life
from tests.support import load, save

RGB, REGIONS = still_life()


@pytest.fixture(scope="module")
def weights_dir(tmp_path_factory):
    return shared_weights(tmp_path_factory)


@pytest.mark.parametrize(
    "prompts, kept",
    [
        (["--box=360,50,440,130"], ["apart"]),
        (["--keep=140,190", "--keep=400,90", "--drop=262,200"], ["ball", "apart"]),
    ],
)
def test_prompts_choose_the_subject(command, weights_dir, tmp_path, prompts, kept):
    flags = {"image": save(tmp_path / "a.png", RGB), "output": tmp_path / "out.png"}
    assert command("cutout", *prompts, weights_dir=weights_dir, **flags)[0] == 0
    truth = np.any([REGIONS[name] for name in kept], axis=0)
    assert iou(load(flags["output"])[..., 3], truth) > 0.95


def test_a_folder_needs_no_guides_and_reports_a_photo_without_a_subject(
    command, weights_dir, tmp_path
):
    save(tmp_path / "photos" / "balls.png", RGB)
    save(tmp_path / "photos" / "wall.png", np.full_like(RGB, 200))
    flags = {"image": tmp_path / "photos", "output": tmp_path / "out", "weights_dir": weights_dir}
    status, out, error = command("cutout", **flags)
    assert status == 1 and "1 cut out" in out and "wall.png" in error and "--box" in error
    alpha = load(tmp_path / "out" / "balls.png")[..., 3]
    assert alpha[REGIONS["ball"]].mean() > 245 and not alpha[320:].any()
    assert "1 up to date" in command("cutout", **flags)[1]
