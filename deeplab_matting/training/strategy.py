"""Where a job runs: one device, several GPUs, several workers or a TPU."""

import tensorflow as tf
from official.common import distribute_utils

from deeplab_matting.errors import InputError
from deeplab_matting.training.config import RuntimeConfig


def build_strategy(runtime: RuntimeConfig) -> tf.distribute.Strategy:
    """`auto` takes a TPU if one is named, the workers in TF_CONFIG, or else all local GPUs."""
    visible = len(tf.config.list_physical_devices("GPU"))
    gpus = visible if runtime.num_gpus < 0 else runtime.num_gpus
    if gpus > visible:
        raise InputError(f"runtime.num_gpus is {gpus} but TensorFlow sees {visible}; lower it.")
    name = runtime.distribution_strategy
    if name == "auto":
        if runtime.tpu:
            name = "tpu"
        elif distribute_utils.configure_cluster() > 1:
            name = "multi_worker_mirrored"
        else:
            name = "mirrored" if gpus > 1 else "off" if gpus == visible else "one_device"
    if name == "tpu" and not runtime.tpu:
        raise InputError("This experiment runs on a TPU; add --tpu=NAME, or --tpu=local.")
    if name in ("off", "one_device"):
        gpus = min(gpus, 1)
    return distribute_utils.get_distribution_strategy(name, gpus, tpu_address=runtime.tpu)


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Whether this process is the one that writes the run's folder."""
    return not isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy) or bool(
        strategy.extended.should_checkpoint
    )


def on_any_worker(strategy: tf.distribute.Strategy, flag: bool) -> bool:
    """Whether any worker says so. All must ask together."""
    if not isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy):
        return flag
    votes = strategy.experimental_distribute_values_from_function(
        lambda _: tf.constant(float(flag))
    )
    return bool(strategy.reduce("SUM", votes, axis=None) > 0)
