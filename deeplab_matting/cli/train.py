"""Train a model. The same command resumes a run that was stopped."""

import signal
import threading

from absl import flags
from tqdm import tqdm

from deeplab_matting.cli import shared_flags
from deeplab_matting.errors import InputError


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string(
        "config_file",
        None,
        "YAML file; later ones override earlier ones. experiments/NAME.yaml needs no clone.",
        values,
        required=True,
    )
    flags.DEFINE_string(
        "model_dir", None, "The run's folder or bucket path.", values, required=True
    )
    flags.DEFINE_string("params_override", "", "Last overrides: a.b=1,c=2, YAML or a file.", values)
    flags.DEFINE_enum(
        "mode",
        "train_and_eval",
        ["train", "train_and_eval", "eval", "preview"],
        "`preview` only draws some samples, to preview.png in the run's folder.",
        values,
    )
    flags.DEFINE_string("tpu", None, "TPU name or address; `local` on a TPU VM.", values)
    shared_flags.define_overwrite(values)


def run(values: flags.FlagValues) -> int:
    from deeplab_matting.imaging.ownership import Permission
    from deeplab_matting.training.config import find_config, load_config
    from deeplab_matting.training.experiment import Experiment, write_preview
    from deeplab_matting.training.ignored import refuse_ignored_settings

    files = [find_config(path) for path in values.config_file]
    config = load_config(files, values.params_override)
    refuse_ignored_settings(config, files, values.model_dir)
    if values.tpu:
        config.runtime.tpu = values.tpu
    permission = Permission(values.overwrite, [*files, *filter(None, [values.params_override])])
    if values.mode == "preview":
        print(f"Wrote {write_preview(config, values.model_dir, permission)}")
        return 0
    experiment = Experiment(config, values.model_dir, permission=permission)
    if values.mode == "eval":
        if not experiment.resumed:
            raise InputError(f"{values.model_dir} holds no checkpoint; train first.")
        print(_describe(experiment.step, experiment.validate()))
        return 0

    terminated = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: terminated.set())
    steps = config.trainer.train_steps
    with tqdm(total=steps, initial=experiment.step, unit="step", mininterval=2) as bar:
        for progress in experiment.train(values.mode == "train_and_eval", terminated.is_set):
            if progress.loss is not None:
                bar.set_postfix(loss=f"{progress.loss:.5f}", refresh=False)
            bar.update(progress.step - bar.n)
            if progress.validation:
                bar.write(_describe(progress.step, progress.validation))
    print(f"Saved step {experiment.step} of {steps} in {values.model_dir}")
    return 0 if experiment.step >= steps else 128 + signal.SIGTERM


def _describe(step: int, scores: dict[str, float]) -> str:
    return f"step {step}: " + ", ".join(f"{name} {value:.5f}" for name, value in scores.items())
