import shutil

import pytest
import tensorflow as tf

from deeplab_matting import InputError
from deeplab_matting.imaging.ownership import Permission
from deeplab_matting.modeling.checkpoints import open_checkpoint
from deeplab_matting.training.config import load_config
from deeplab_matting.training.experiment import Experiment, write_preview
from deeplab_matting.training.trainer import Trainer
from tests.training.jobs import shrunk


@pytest.fixture(autouse=True)
def eager():
    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


def train(records, folder, steps, permission=None, **sections):
    trainer = {"train_steps": steps, "checkpoint_interval": 1}
    config = shrunk("model2", str(records), trainer=trainer, **sections)
    experiment = Experiment(config, str(folder), permission=permission)
    list(experiment.train(validate=False))
    return experiment


def run_out_of_memory(*_):
    raise tf.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor")


def test_each_config_is_recorded_and_damage_is_explained(records, tmp_path):
    train(records, tmp_path, 1)
    first = (tmp_path / "params.yaml").read_bytes()
    train(records, tmp_path, 1, optimizer={"learning_rate": 0.5})  # which makes no checkpoint
    train(records, tmp_path, 2, optimizer={"learning_rate": 0.001})
    assert (tmp_path / "params.yaml").read_bytes() == first
    assert sorted(path.name for path in tmp_path.glob("*.yaml")) == ["params-1.yaml", "params.yaml"]
    assert load_config([str(tmp_path / "params-1.yaml")]).optimizer.learning_rate == 0.001

    for file in tmp_path.glob("ckpt-2.*"):
        whole = file.read_bytes()
        file.write_bytes(whole[: len(whole) // 2])
        with pytest.raises(InputError, match="ckpt-2 is damaged"):
            train(records, tmp_path, 2)
        file.write_bytes(whole)
    for file in tmp_path.glob("ckpt-2.*"):
        file.unlink()
    assert train(records, tmp_path, 1).resumed
    (tmp_path / "checkpoint").write_text("")
    assert open_checkpoint(str(tmp_path)).prefix.endswith("ckpt-1")
    with pytest.raises(InputError, match="checkpoint is damaged"):
        train(records, tmp_path, 1)


def test_a_users_files_in_a_new_runs_folder_are_kept(records, tmp_path, monkeypatch):
    mine, config = tmp_path / "params.yaml", shrunk("model2", records)
    for path in (mine, tmp_path / "preview.png"):
        path.write_text("trainer: {seed: 3}")
    with pytest.raises(InputError, match=r"preview\.png .* --overwrite"):
        write_preview(config, str(tmp_path), Permission())
    with pytest.raises(InputError, match=r"params\.yaml .* --overwrite"):
        train(records, tmp_path, 1)
    with pytest.raises(InputError, match="inputs"):
        train(records, tmp_path, 1, Permission(True, [mine]))
    assert mine.read_text() == "trainer: {seed: 3}"
    for permission in (Permission(overwrite=True), Permission()):
        write_preview(config, str(tmp_path), permission)

    # A start that failed leaves only a config of ours, so the remedy needs no flag.
    monkeypatch.setattr(Trainer, "gradients", run_out_of_memory)
    for permission, batch in [(Permission(overwrite=True), 4), (None, 2)]:
        with pytest.raises(InputError, match="out of memory"):
            train(records, tmp_path, 1, permission, data={"global_batch_size": batch})
    assert load_config([str(mine)]).data.global_batch_size == 2


def test_truncated_records_are_explained(records, tmp_path):
    copy = shutil.copytree(records, tmp_path / "records")
    for file in copy.glob("patches-*"):
        file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        train(copy, tmp_path / "run", 1)
    with pytest.raises(InputError, match="cut short"):
        write_preview(shrunk("model2", str(copy)), str(tmp_path), Permission())
