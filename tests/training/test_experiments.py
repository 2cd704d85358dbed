import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from deeplab_matting import InputError, cutout
from deeplab_matting.training import models
from deeplab_matting.training.config import InitConfig, load_config
from deeplab_matting.training.experiment import Experiment
from tests.support import ROOT, TINY, load, seeded_network, write_tf1_checkpoint
from tests.training.jobs import experiment_file, overrides, shrunk

NETWORKS = [
    path.stem
    for path in sorted((ROOT / "experiments").glob("*.yaml"))
    if not path.stem.startswith(("refiner", "subject_head"))
]


@pytest.fixture
def eager():
    """Tracing takes far longer than a step of these models."""
    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


def weights_of(model):
    return {name: variable.numpy() for name, variable in model.named_variables().items()}


@pytest.mark.parametrize("name", NETWORKS)
def test_every_experiment_takes_a_step(name, records, small_vgg, tmp_path, eager):
    safetensors.numpy.save_file(small_vgg, tmp_path / "vgg.safetensors")
    files = [experiment_file(n) for n in (["small", name] if name.startswith("small_") else [name])]
    settings = {
        "losses": {"vgg_weights": str(tmp_path / "vgg.safetensors")},
        "trainer": {"train_steps": 1},
    }
    experiment = Experiment(
        load_config(files, overrides(records, **settings)), str(tmp_path / "run")
    )
    before = weights_of(experiment.model)
    (progress,) = experiment.train(validate=False)
    after = weights_of(models.load_trained_model(str(tmp_path / "run")))
    assert 0 < progress.loss < 100
    assert all(not np.array_equal(after[key], before[key]) for key in after if "logits" in key)


def test_a_warm_start_is_checked(tmp_path):
    model3 = weights_of(seeded_network(**TINY, foreground_decoder=False))
    start = InitConfig(source="run", checkpoint=write_tf1_checkpoint(tmp_path / "m3", model3))
    report = models.initialise(seeded_network(**TINY), start)
    assert set(report.loaded) == set(model3) and all("seg" in name for name in report.new)
    with pytest.raises(InputError, match="lacks the tensor"):
        models.initialise(seeded_network(**TINY | {"middle_units": 2}), start)
    with pytest.raises(InputError, match=r"no place for .*middle_flow"):
        models.initialise(seeded_network(**TINY | {"middle_units": 0}), start)


def test_resuming_restores_everything_and_draws_new_samples(records, tmp_path, eager):
    config, folder = shrunk("model2", records, trainer={"train_steps": 4}), tmp_path.as_uri()
    first = Experiment(config, folder)
    assert [p.step for p in first.train(should_stop=lambda: first.step == 2)] == [1, 2]
    (tmp_path / "ckpt-1_temp").mkdir()  # as a kill during a save leaves
    second = Experiment(config, folder)

    assert second.step == 2 and (tmp_path / "ckpt-1_temp").exists()
    for ours, theirs in zip(
        *(e.model.weights + e.optimizer.variables for e in (first, second)), strict=True
    ):
        np.testing.assert_array_equal(ours.numpy(), theirs.numpy())
    assert float(second.optimizer.learning_rate) == pytest.approx(7e-4 * 0.5**0.9)
    images = [next(iter(e.trainer.train_dataset))["image"] for e in (first, second)]
    assert not np.allclose(*images)
    assert list(second.train())[-1].validation["alpha_mae"] > 0
    assert not (tmp_path / "ckpt-1_temp").exists()
    assert models.load_trained_model(f"{folder}/best").options.context_encoder is False
    with pytest.raises(InputError, match="another model"):
        Experiment(shrunk("model3", records), folder)


def test_a_nan_stops_the_run_and_keeps_the_last_checkpoint(records, tmp_path, eager):
    config = shrunk("model2", records, trainer={"checkpoint_interval": 1})
    experiment = Experiment(config, str(tmp_path))
    steps = experiment.train()
    next(steps)
    experiment.model.alpha_decoder.head.shift.assign([np.nan])
    with pytest.raises(InputError, match="finite"):
        next(steps)
    resumed = Experiment(config, str(tmp_path))
    assert resumed.step == 1 and all(
        np.isfinite(w).all() for w in weights_of(resumed.model).values()
    )


def test_float16_and_adamw_take_a_step(records, tmp_path, eager):
    config = shrunk(
        "model2", records, runtime={"mixed_precision_dtype": "float16"}, optimizer={"type": "adamw"}
    )
    assert all(
        np.isfinite(progress.loss) for progress in Experiment(config, str(tmp_path)).train(False)
    )


def test_xla_with_bfloat16_agrees_with_eager(records, tmp_path):
    runtime = {"mixed_precision_dtype": "bfloat16", "enable_xla": True}
    config = shrunk(
        "model3", records, runtime=runtime, model={"dropout": 0}, batch_norm={"freeze": "all"}
    )
    experiment = Experiment(config, str(tmp_path))
    for name, variable in (
        seeded_network(**TINY, foreground_decoder=False).named_variables().items()
    ):
        experiment.model.named_variables()[name].assign(variable)
    batch, step = next(iter(experiment.trainer.train_dataset)), experiment.trainer.gradients
    (compiled_losses, compiled), (losses, gradients) = step(batch), step.python_function(batch)
    a, b = (np.concatenate([np.ravel(g) for g in each]) for each in (compiled, gradients))
    assert "HloModule" in step.experimental_get_compiler_ir(batch)()
    assert float(compiled_losses["laplacian"]) == pytest.approx(
        float(losses["laplacian"]), rel=0.02
    )
    assert np.linalg.norm(a - b) < 0.15 * np.linalg.norm(b)


def test_the_refiner_fine_tunes_from_prepare_to_cutout(command, dataset, tmp_path, scene):
    records, run = tmp_path / "records", tmp_path / "run"
    flags = {
        "synthetic": 3,
        "patch_size": 128,
        "scenes": 2,
        "scene_size": 64,
        "validation_share": 0.4,
    }
    assert command("prepare", foregrounds=dataset, output_dir=records, **flags)[0] == 0
    train = [f"--config_file={experiment_file(name)}" for name in ("refiner", "refiner_finetune")]
    settings = overrides(str(records), init={"source": "bundled"}, data={"crop_size": 48})
    for mode in ("preview", "train_and_eval", "eval"):
        status, out, _ = command(
            "train", *train, model_dir=run, params_override=settings, mode=mode
        )
        assert status == 0
    assert out.startswith("step 2: alpha_mae") and load(run / "preview.png").shape == (
        4 * 48,
        8 * 48,
        3,
    )
    events = [
        event
        for file in run.glob("*/events.*")
        for event in tf.compat.v1.train.summary_iterator(str(file))
    ]
    kinds = {
        (value.metadata.plugin_data.plugin_name, value.tag)
        for e in events
        for value in e.summary.value
    }
    assert {("scalars", "loss"), ("scalars", "alpha_mae")} <= kinds and "images" in dict(kinds)

    assert command("export", checkpoint=run, export_dir=tmp_path / "export")[0] == 0
    tuned, bundled = (
        cutout(scene.image, scene.trimap, model=m).alpha for m in (tmp_path / "export", None)
    )
    assert 0 < np.abs(tuned - bundled).mean() < 0.005
