import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from deeplab_matting import InputError, cutout
from deeplab_matting.modeling.layers import Conv
from deeplab_matting.training import models
from deeplab_matting.training.config import InitConfig, load_config
from deeplab_matting.training.experiment import Experiment
from tests.reference.seeded_weights import seeded_value
from tests.support import TINY, load, seeded_network, write_tf1_checkpoint
from tests.training.jobs import experiment_file, overrides, shrunk

ALPHA, COLOUR = {"laplacian", "alpha_feature"}, {"colour_l1", "colour_feature"}
# From the paper's Tables 1 and 3: encoders, decoders and losses.
DESIGNS = {
    "model1": (1, 1, {"deep_matting"}),
    "model2": (1, 1, {"laplacian"}),
    "model2_deeper": (1, 1, {"laplacian"}),
    "model3": (2, 1, {"laplacian"}),
    "model4": (2, 1, ALPHA),
    "model5": (2, 1, ALPHA),
    **{f"model{number}": (2, 2, ALPHA | COLOUR) for number in (6, 7, 8, 9)},
    "tpu": (2, 1, {"laplacian"}),
    "small": (2, 2, {"laplacian", "colour_l1"}),
    "small_matting_encoder": (1, 2, {"laplacian", "colour_l1"}),
}


@pytest.fixture
def eager():
    """Tracing takes far longer than a step of these models."""
    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


def weights_of(model):
    return {name: variable.numpy() for name, variable in model.named_variables().items()}


def give_seeded_weights(model):
    """Under frozen batch norm, a new backbone would pass on almost no signal."""
    for name, variable in model.named_variables().items():
        variable.assign(seeded_value(name, tuple(variable.shape)))


@pytest.mark.parametrize("name", DESIGNS)
def test_a_step_of_each_experiment_teaches_every_kernel(name, records, small_vgg, tmp_path, eager):
    safetensors.numpy.save_file(small_vgg, tmp_path / "vgg.safetensors")
    files = [experiment_file(n) for n in (["small", name] if name.startswith("small_") else [name])]
    settings = {
        # Without decay, only a gradient can move a weight.
        "losses": {"vgg_weights": str(tmp_path / "vgg.safetensors"), "weight_decay": 0},
        "optimizer": {"decoupled_weight_decay": 0, "learning_rate": 0.1, "warmup_steps": 0},
        "trainer": {"train_steps": 1},
    }
    config = load_config(files, overrides(records, **settings))
    if name == "model2_deeper":
        config.model.context_aware.middle_units = load_config(
            files
        ).model.context_aware.middle_units
    experiment = Experiment(config, str(tmp_path / "run"))
    give_seeded_weights(experiment.model)
    before = weights_of(experiment.model)
    (progress,) = experiment.train(validate=False)
    after = weights_of(models.load_trained_model(str(tmp_path / "run")))

    assert any("unit_55" in key for key in after) == (name == "model2_deeper")
    moved = {key for key in after if not np.array_equal(after[key], before[key])}
    assert not {key for key in after if key.endswith("weights")} - moved
    frozen = not name.endswith(("deeper", "tpu")) and not name.startswith("small")
    for key in (key for key in after if key.endswith("moving_variance")):
        assert (key in moved) != (frozen and "xception_65" in key), key
    losses = {
        key.removeprefix("losses/"): value
        for key, value in experiment.trainer.train_loop_end().items()
        if key.startswith("losses/") and value > 0
    }
    assert progress.loss == pytest.approx(sum(losses.values()))
    encoders, decoders = (
        sum(part in key and key.endswith("weights") for key in after)
        for part in ("entry_flow/conv1_1", "logits/")
    )
    assert (encoders, decoders, set(losses)) == DESIGNS[name]


@pytest.mark.parametrize("name, millions", [("model2", 54.0), ("model2_deeper", 117.0)])
def test_the_full_models_have_the_sizes_in_table_3(name, millions, monkeypatch):
    sizes = []

    def count(self, leaf, shape, initializer=None, trainable=True):
        sizes.append(trainable * np.prod(shape))

    monkeypatch.setattr(Conv, "_variable", count)
    models.build_model(load_config([experiment_file(name)]).model)
    assert sum(sizes) / 1e6 == pytest.approx(millions, abs=0.1)


def test_two_alphas_are_learnt_from_scenes_without_their_hints(command, tmp_path, eager):
    records = str(tmp_path / "records")
    flags = {"synthetic": 1, "patch_size": 128, "scenes": 2, "scene_size": 64}
    assert command("prepare", output_dir=records, validation_share=0, **flags)[0] == 0
    config = shrunk("model2", records, model={"context_aware": TINY | {"two_alphas": True}})
    experiment = Experiment(config, str(tmp_path / "run"))
    assert "hints" not in experiment.trainer.train_dataset.element_spec
    next(experiment.train())
    assert np.count_nonzero(experiment.model.alpha_decoder.head.shift) == 2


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
    assert [p.step for p in first.train(should_stop=lambda: first.step == 2)] == [0, 1, 2]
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
    third, last = second.train()
    assert third.validation is None and last.validation["alpha_mae"] > 0
    assert not (tmp_path / "ckpt-1_temp").exists()
    assert models.load_trained_model(f"{folder}/best").options.context_encoder is False
    with pytest.raises(InputError, match="another model"):
        Experiment(shrunk("model3", records), folder)


def test_a_nan_stops_the_run_and_keeps_the_last_checkpoint(records, tmp_path, eager):
    config = shrunk("model2", records, trainer={"checkpoint_interval": 1})
    experiment = Experiment(config, str(tmp_path))
    steps = experiment.train(validate=False)
    next(steps)
    experiment.model.alpha_decoder.head.shift.assign([np.nan])
    with pytest.raises(InputError, match="finite"):
        next(steps)
    resumed = Experiment(config, str(tmp_path))
    assert resumed.step == 1 and all(
        np.isfinite(w).all() for w in weights_of(resumed.model).values()
    )


def test_a_float16_step_is_nearly_the_float32_one(records, tmp_path, eager):
    changes = []
    for dtype in ("float32", "float16"):
        config = shrunk(
            "model2",
            records,
            model={"dropout": 0},
            batch_norm={"freeze": "all"},
            data={"crop_size": 17, "global_batch_size": 2},
            optimizer={"learning_rate": 1},
            runtime={"mixed_precision_dtype": dtype},
            trainer={"train_steps": 1},
        )
        experiment = Experiment(config, str(tmp_path / dtype))
        give_seeded_weights(experiment.model)
        before = weights_of(experiment.model)
        list(experiment.train(validate=False))
        after = weights_of(experiment.model)
        changes.append(np.hstack([(after[key] - before[key]).ravel() for key in after]))
    assert 0 < np.linalg.norm(changes[1] - changes[0]) < 0.1 * np.linalg.norm(changes[0])


def test_xla_with_bfloat16_agrees_with_eager(records, tmp_path):
    runtime = {"mixed_precision_dtype": "bfloat16", "enable_xla": True}
    config = shrunk(
        "model3", records, runtime=runtime, model={"dropout": 0}, batch_norm={"freeze": "all"}
    )
    experiment = Experiment(config, str(tmp_path))
    give_seeded_weights(experiment.model)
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
    settings = overrides(
        str(records),
        model=None,
        optimizer={"warmup_steps": 5},
        init={"source": "bundled"},
        data={"crop_size": 48},
    )
    printed = {}
    for mode in ("preview", "train_and_eval", "eval"):
        status, printed[mode], _ = command(
            "train", *train, model_dir=run, params_override=settings, mode=mode
        )
        assert status == 0
    start, end, _ = printed["train_and_eval"].splitlines()
    assert start.startswith("step 0: alpha_mae") and end.startswith("step 2: alpha_mae")
    assert start[7:] != end[7:] and printed["eval"] == f"{end}\n"
    assert load(run / "preview.png").shape == (4 * 48, 8 * 48, 3)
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
    assert {e.step for e in events for v in e.summary.value if v.tag == "alpha_mae"} == {0, 2}

    assert command("export", checkpoint=run, export_dir=tmp_path / "export")[0] == 0
    tuned, bundled = (
        cutout(scene.image, scene.trimap, model=m).alpha for m in (tmp_path / "export", None)
    )
    assert 0 < np.abs(tuned - bundled).mean() < 0.005


def test_the_bundled_papers_network_fine_tunes_on_scenes(command, tmp_path, eager):
    records, run = tmp_path / "records", str(tmp_path / "run")
    flags = {"patch_size": 128, "scenes": 2, "scene_size": 64, "validation_share": 0.4}
    assert command("prepare", synthetic=5, output_dir=records, **flags)[0] == 0
    settings = overrides(
        str(records), model=None, init=None, data={"crop_size": 49}, trainer={"train_steps": 1}
    )
    files = [experiment_file(name) for name in ("context_aware", "context_aware_finetune")]
    start, end = Experiment(load_config(files, settings), run).train()
    assert start.validation["alpha_mae"] < 0.25  # it is near 0.45 untrained
    bundled, tuned = (weights_of(models.load_trained_model(path)) for path in ("bundled", run))
    heads = [name for name in tuned if name.startswith("logits/")]
    assert end.step == 1 and len(heads) == 4
    assert all(0 < np.abs(tuned[name] - bundled[name]).max() < 0.01 for name in heads)
