"""A tiny refiner that the first release prepared, trained and exported, and the mattes it gave."""

import shutil

import numpy as np
import pytest

from deeplab_matting import load_matter
from deeplab_matting.classical.hints import compute_hints
from deeplab_matting.imaging.photo import quantize, to_float
from deeplab_matting.runtime.manifest import read_manifest
from tests.support import REFERENCE
from tests.support import scene as make_scene

STORED = REFERENCE / "first_release"
GOLDEN = np.load(STORED / "golden.npz")


def assert_same(matte, name, step=1):
    ours = quantize(np.dstack([matte.foreground, matte.alpha]))[::step, ::step].astype(int)
    assert np.abs(ours - GOLDEN[name])[..., 3].max() <= 1
    # The colours of faint pixels are now evened out.
    assert np.abs(ours - GOLDEN[name])[GOLDEN[name][..., 3] > 64].max() <= 1


def test_its_hints_stride_and_margin_are_held(scene):
    manifest = read_manifest(STORED / "export")
    assert (manifest.hints, manifest.stride, manifest.margin) == (1, 16, 16)
    hints = compute_hints(to_float(scene.image), scene.trimap, version=1)
    assert np.abs(hints.astype(int) - GOLDEN["hints"]).max() <= 1


@pytest.mark.parametrize("linear_light", [False, True])
def test_its_export_gives_the_same_mattes(scene, linear_light):
    matter = load_matter(model=STORED / "export")
    assert_same(matter(scene.image, scene.trimap, linear_light=linear_light), "trimap")
    assert_same(matter(scene.image, mask=scene.alpha > 0.5, band=6), "mask")


def test_its_export_gives_the_same_large_matte():
    scene = make_scene(900, 1200)
    assert_same(load_matter(model=STORED / "export")(scene.image, scene.trimap), "large", 10)


def test_its_run_exports_and_resumes_on_its_records(command, tmp_path, monkeypatch, scene):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))
    assert command("export", checkpoint="run", export_dir="again")[0] == 0
    assert_same(load_matter(model="again")(scene.image, scene.trimap), "trimap")

    more = "trainer.train_steps=21"
    status, out, _ = command(
        "train", config_file="tuned.yaml", model_dir="run", params_override=more
    )
    assert status == 0 and "step 21" in out
    assert (STORED / "run" / "params.yaml").read_bytes() == (
        tmp_path / "copy" / "run" / "params.yaml"
    ).read_bytes()
