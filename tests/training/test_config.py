from unittest import mock

import pytest
import tensorflow as tf

from deeplab_matting import InputError
from deeplab_matting.training.config import RuntimeConfig, load_config, save_config
from deeplab_matting.training.strategy import build_strategy


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_people_save_them(tmp_path, encoding):
    text = "optimizer:\r\n  learning_rate: 1e-4\r\ntrainer:\r\n  train_steps: 1e5\r\n"
    text += "runtime:\r\n  distribution_strategy: off\r\n"
    (tmp_path / "a.yaml").write_bytes(text.encode(encoding))
    config = load_config(
        [str(tmp_path / "a.yaml")], "data.records_dir=gs://b/r,batch_norm.sync=true"
    )
    assert (config.optimizer.learning_rate, config.trainer.train_steps) == (1e-4, 100_000)
    assert (config.data.records_dir, config.batch_norm.sync) == ("gs://b/r", True)
    assert config.runtime.distribution_strategy == "off"


@pytest.mark.parametrize(
    "override, words",
    [
        ("optimizer.learning_rat=1", "Unknown key optimizer.learning_rat"),
        ("data.crop_size=big", "whole number"),
        ("data.global_batch_size=0", "positive"),
        ("optimizer.type=lion", "sgd, adamw"),
        ("data=3", "key: value"),
        ("{a: [", "not valid YAML"),
        ("format_version=3", "newer release"),
        ("{format_version: '3', new_key: 1}", "newer release"),
        ("losses.colour_l1=1", "go together"),
        ("init.checkpoint=x", "ignored"),
        ("model.context_aware.two_alphas=true,losses.deep_matting=1", "needs backgrounds"),
    ],
)
def test_mistakes_are_named(tmp_path, override, words):
    (tmp_path / "a.yaml").write_text("# nothing but a comment")
    with pytest.raises(InputError, match=words):
        load_config([str(tmp_path / "a.yaml")], override)


def test_a_saved_config_reads_back_from_any_file_system():
    config = load_config([], "losses.alpha_l1=0.00001")
    save_config(config, "ram://config")
    assert load_config(["ram://config/params.yaml"]).as_dict() == config.as_dict()


def test_a_named_tpu_is_resolved_and_initialised():
    with (
        mock.patch.object(tf.distribute.cluster_resolver, "TPUClusterResolver") as resolver,
        mock.patch.object(tf.config, "experimental_connect_to_cluster") as connect,
        mock.patch.object(tf.tpu.experimental, "initialize_tpu_system") as initialise,
        mock.patch.object(tf.distribute, "TPUStrategy") as strategy,
    ):
        assert build_strategy(RuntimeConfig(tpu="my-tpu")) is strategy.return_value
    resolver.assert_called_once_with(tpu="my-tpu")
    connect.assert_called_once_with(resolver.return_value)
    initialise.assert_called_once()
    with pytest.raises(InputError, match="--tpu"):
        build_strategy(RuntimeConfig(distribution_strategy="tpu"))


def test_files_that_would_silently_mean_something_else_are_refused(tmp_path):
    for text, words in [
        ("", "is empty"),
        ("trainer:\n  seed: 1\ntrainer:\n  train_steps: 5\n", "Line 3 .* repeats trainer"),
    ]:
        (tmp_path / "a.yaml").write_text(text)
        with pytest.raises(InputError, match=words):
            load_config([str(tmp_path / "a.yaml")])


def test_choices_may_have_capitals():
    assert load_config([], "optimizer.type=AdamW").optimizer.type == "adamw"


def test_our_experiments_are_found_from_any_folder_and_the_users_own_come_first(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert load_config(["experiments/refiner.yaml"]).model.type == "refiner"
    with pytest.raises(InputError, match=r"no file experiments/smal\.yaml; .* small\.yaml"):
        load_config(["experiments/smal.yaml"])
    with pytest.raises(InputError, match="check --config_file"):
        load_config(["mine/refiner.yaml"])
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments" / "refiner.yaml").write_text("trainer: {seed: 7}")
    assert load_config(["experiments/refiner.yaml"]).trainer.seed == 7
