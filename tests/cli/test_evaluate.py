import json
import shutil

import numpy as np
import pytest

from tests.support import load, save, to_bytes


def test_methods_and_predictions_side_by_side(command, dataset, tmp_path, scene):
    for name in "abc":
        save(dataset / "fg" / f"{name}.png", to_bytes(scene.foreground))
        save(tmp_path / "model3" / f"{name}.png", np.zeros_like(scene.trimap))
    flags = {"method": "sparse,closed_form", "predictions": tmp_path / "model3"}
    status, out, _ = command("evaluate", dataset=dataset, output_dir=tmp_path / "runs", **flags)
    summary = json.loads((tmp_path / "runs" / "metrics.json").read_text())

    assert status == 0 and "| closed_form" in out
    assert [image["name"] for image in summary["images"]] == ["a", "b", "c"]
    assert summary["mean"] == summary["methods"]["sparse"]["mean"]
    assert 0 < summary["mean"]["sad"] < 0.03 and 0 < summary["mean"]["foreground_sad"] < 0.05
    blank = summary["methods"]["model3"]["mean"]
    assert blank["sad"] == pytest.approx(scene.alpha[scene.trimap == 128].sum() / 1000, rel=1e-3)
    assert "foreground_sad" not in blank

    lines = command("tables", runs=tmp_path / "runs")[1].splitlines()
    row = next(line for line in lines if line.startswith("| model3 "))
    assert f"| {blank['sad']:.2f} " in row and "35.8 / 8.2 / 17.3 / 33.2" in row
    assert "not run" in next(line for line in lines if line.startswith("| model4 "))


def test_a_missing_prediction_is_named_before_any_work(refused, dataset, tmp_path):
    shutil.copytree(dataset / "alpha", tmp_path / "theirs")
    (tmp_path / "theirs" / "c.png").unlink()
    assert "named c" in refused(
        "evaluate", dataset=dataset, predictions=tmp_path / "theirs", output_dir=tmp_path / "o"
    )
    assert not (tmp_path / "o").exists()


def test_sensitivity_reaches_dilations_wider_than_the_subject(command, dataset, tmp_path):
    status, out, _ = command(
        "sensitivity",
        dataset=dataset,
        method="closed_form",
        dilations="8,1,30",
        output_dir=tmp_path,
    )
    result = json.loads((tmp_path / "sensitivity.json").read_text())
    narrow, wide, widest = result["mean"]["closed_form"]
    assert status == 0 and "8 px" in out and result["dilations"] == [1, 8, 30]
    assert narrow["sad"] < wide["sad"] < widest["sad"]
    assert load(tmp_path / "sensitivity.png").std() > 0


def test_quality_rates_composites_with_the_users_model(command, dataset, tmp_path, scene):
    import tensorflow as tf

    @tf.function(input_signature=[tf.TensorSpec([None, 32, 32, 3])])
    def grade_by_green(image):
        green = tf.reduce_mean(image[..., 1])
        return (tf.one_hot(9, 10) * green + tf.one_hot(0, 10) * (1 - green))[None]

    tf.saved_model.save(tf.Module(), str(tmp_path / "nima"), grade_by_green)
    save(tmp_path / "new" / "black.png", np.zeros((9, 9, 3), np.uint8))
    save(tmp_path / "new" / "white.png", np.full((9, 9, 3), 255, np.uint8))
    flags = {
        "nima_model": tmp_path / "nima",
        "nima_range": "0..1",
        "new_backgrounds": tmp_path / "new",
    }
    assert command("quality", dataset=dataset, composites=2, output_dir=tmp_path, **flags)[0] == 0
    result = json.loads((tmp_path / "quality.json").read_text())["methods"]["refined"]
    on_black, uncovered = np.mean(scene.alpha * scene.foreground[..., 1]), np.mean(1 - scene.alpha)
    assert result["mean"] == pytest.approx(1 + 9 * (on_black + uncovered / 2), abs=0.05)
    assert result["std"] == pytest.approx(9 * uncovered / 2, abs=0.05)
