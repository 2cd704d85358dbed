import json

import numpy as np
import pytest

from deeplab_matting import InputError, NoSubjectError
from deeplab_matting.evaluation import entrants, scoring
from deeplab_matting.evaluation.datasets import open_dataset
from deeplab_matting.evaluation.guides import guide_from_truth, with_guides
from deeplab_matting.guides import segmenters
from tests.support import save, to_bytes


def test_prompts_come_from_the_truth():
    alpha = np.zeros((400, 640), np.uint8)
    alpha[100:201, 300:401] = 255
    assert guide_from_truth(alpha, "box") == {"box": (300, 100, 401, 201)}
    assert guide_from_truth(alpha, "click") == {"keep": [(350, 150)]}
    assert guide_from_truth(alpha, "mask")["mask"].shape == (200, 320)


def test_a_refusal_scores_as_an_empty_matte(dataset, scene):
    def refusing(photo, linear_light):
        raise NoSubjectError("no clear subject")

    cases = with_guides(open_dataset(dataset), "none")
    scores = next(scoring.score_cases(cases, {"x": entrants.from_matter(refusing)}))["x"]
    truth = {"mae": scene.alpha.mean(), "sad": scene.alpha.sum() / 1000, "iou": 0}
    assert scores == pytest.approx(truth, rel=1e-3)


@pytest.mark.parametrize("guide", ["none", "box"])
def test_segmenters_that_cannot_be_had_stop_the_run(refused, dataset, tmp_path, guide, monkeypatch):
    def offline(*_):
        raise InputError("Cannot download it.")

    monkeypatch.setattr(segmenters, "load_parts", offline)
    line = refused("evaluate", dataset=dataset, guide=guide, output_dir=tmp_path / "out")
    assert "Cannot download" in line and not (tmp_path / "out").exists()


def test_the_command_scores_whole_images(command, dataset, tmp_path, scene):
    for name in "abc":
        save(tmp_path / "full" / f"{name}.png", to_bytes(np.ones_like(scene.alpha)))
    flags = {"guide": "mask", "method": "sparse", "predictions": tmp_path / "full"}
    status, out, _ = command("evaluate", dataset=dataset, output_dir=tmp_path / "out", **flags)
    methods = json.loads((tmp_path / "out" / "metrics.json").read_text())["methods"]
    assert status == 0 and "IoU" in out and "over all pixels" in out
    assert methods["sparse"]["mean"]["iou"] > 0.95
    assert methods["full"]["mean"]["iou"] == pytest.approx(np.mean(scene.alpha > 0.5), abs=0.005)
