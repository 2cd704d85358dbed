import importlib.util
import json

import numpy as np
import pytest

from deeplab_matting import cutout
from tests.support import ROOT, load, python, save


@pytest.mark.skipif(not importlib.util.find_spec("apache_beam"), reason="needs the beam extra")
def test_the_local_runner_cuts_out_a_folder_and_collects_failures(tmp_path, scene):
    for name in ("a", "deep/b", "broken", "retouched"):
        save(tmp_path / "photos" / f"{name}.png", scene.image)
        save(tmp_path / "trimaps" / f"{name}.png", scene.trimap)
    save(tmp_path / "photos" / "alone.jpg", scene.image)
    (tmp_path / "photos" / "broken.png").write_text("junk")
    mine = save(tmp_path / "out" / "retouched.png.png", scene.trimap)

    flags = ["--image=photos", "--trimap=trimaps/", "--output=out", "--size=50x40"]
    # By name, because Beam would otherwise download another runner.
    flags += ["--runner=FnApiRunner"]
    result = python(ROOT / "tools" / "beam_cutout.py", *flags, cwd=tmp_path)
    assert result.returncode == 1 and "2 cut out, 3 failed" in result.stdout, result.stderr

    expected = cutout(scene.image, scene.trimap).framed((50, 40)).to_pil()
    for name in ("a", "deep/b"):
        np.testing.assert_array_equal(load(tmp_path / "out" / f"{name}.png.png"), expected)
    (report,) = (tmp_path / "out").glob("failures-*.jsonl")
    errors = {
        row["photo"]: row["error"] for row in map(json.loads, report.read_text().splitlines())
    }
    assert set(errors) == {"alone.jpg", "broken.png", "retouched.png"}
    assert "trimaps/alone.png" in errors["alone.jpg"] and "kept" in errors["retouched.png"]
    np.testing.assert_array_equal(load(mine), scene.trimap)
