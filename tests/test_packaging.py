"""The wheel, as someone without a clone gets it."""

import email
import shutil
import sys
import zipfile

import pytest
from packaging.requirements import Requirement

from tests.support import ROOT, python


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in ("setup.py", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    for name in ("deeplab_matting", "experiments"):
        leave_out = shutil.ignore_patterns("__pycache__", "*.tflite", "*.safetensors")
        shutil.copytree(ROOT / name, source / name, ignore=leave_out)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    result = python("-c", build, cwd=source)
    assert result.returncode == 0, result.stderr
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    return site


def test_the_experiments_are_found_without_a_clone(installed, tmp_path, monkeypatch):
    from deeplab_matting.training import config

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(config, "__file__", str(installed / "deeplab_matting/training/config.py"))
    for file in (ROOT / "experiments").glob("*.yaml"):
        found = installed / "deeplab_matting" / "experiments" / file.name
        assert config.find_config(f"experiments/{file.name}") == str(found)
        assert found.read_bytes() == file.read_bytes()
    assert not (installed / "experiments").exists()


def test_only_windows_goes_without_model_garden(installed):
    metadata = email.message_from_bytes(next(installed.glob("*.dist-info/METADATA")).read_bytes())
    requirements = map(Requirement, metadata.get_all("Requires-Dist"))
    marker = next(each.marker for each in requirements if each.name == "tf-models-official")
    wanted = [marker.evaluate({"sys_platform": name}) for name in ("linux", "darwin", "win32")]
    assert wanted == [True, True, False]


def test_training_without_model_garden_says_why(refused, monkeypatch, tmp_path):
    class Absent:
        @staticmethod
        def find_spec(name, *_):
            if name == "official":
                raise ModuleNotFoundError(name=name)

    for name in list(sys.modules):
        if name.split(".")[0] == "official" or name == "deeplab_matting.training.config":
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(sys, "meta_path", [Absent, *sys.meta_path])
    assert "WSL 2" in refused("train", config_file="experiments/small.yaml", model_dir=tmp_path)


def test_tensorboard_can_start():
    result = python("-m", "tensorboard.main", "--version")
    assert result.returncode == 0, result.stderr
