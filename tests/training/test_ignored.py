import shutil

import pytest

from deeplab_matting import InputError
from deeplab_matting.training.config import load_config
from deeplab_matting.training.ignored import refuse_ignored_settings
from tests.support import REFERENCE, ROOT
from tests.training.jobs import experiment_file


def check(files, override="", model_dir="ram://new"):
    refuse_ignored_settings(load_config(files, override), files, str(model_dir))


@pytest.mark.parametrize(
    "name, key, value",
    [
        ("refiner", "data.augmentation.blur", "false"),
        ("refiner", "model.context_aware.width", "0.5"),
        ("refiner", "model.dropout", "0.3"),
        ("refiner", "batch_norm.sync", "true"),
        ("subject_head", "data.crop_size", "64"),
        ("subject_head", "data.augmentation.flip", "false"),
        ("small", "model.refiner.width", "2"),
    ],
)
def test_a_setting_without_effect_is_refused(refused, tmp_path, name, key, value):
    flags = {"config_file": experiment_file(name), "params_override": f"{key}={value}"}
    assert f"{key} has no effect" in refused("train", model_dir=tmp_path / "run", **flags)
    assert not (tmp_path / "run").exists()


def test_the_papers_network_is_augmented_unless_it_learns_from_scenes():
    check([], "data.augmentation.flip=false")
    with pytest.raises(InputError, match=r"flip has no effect .* scenes"):
        check([], "data.augmentation.flip=false,model.context_aware.two_alphas=true")


def test_defaults_and_our_own_experiments_pass():
    check([experiment_file("refiner")], "data.augmentation.blur=true")
    names = sorted(path.stem for path in (ROOT / "experiments").glob("*.yaml"))
    for name in names:
        base = name.removesuffix("_finetune").removesuffix("_matting_encoder")
        check([experiment_file(base), experiment_file(name)])


def test_a_stored_run_keeps_the_values_that_it_has(tmp_path):
    run = shutil.copytree(REFERENCE / "first_release" / "run", tmp_path / "run")
    stored, tuned = run / "params.yaml", str(REFERENCE / "first_release" / "tuned.yaml")
    stored.write_text(stored.read_text().replace("blur: true", "blur: false"))
    check([tuned], "data.augmentation.blur=false", run)
    check([str(stored)])
    for files, folder in [([tuned], run), ([str(stored)], tmp_path)]:
        with pytest.raises(InputError, match="flip has no effect"):
            check(files, "data.augmentation.flip=false", folder)
