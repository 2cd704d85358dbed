import numpy as np
import pytest
import tensorflow as tf

from deeplab_matting import InputError, load_matter
from deeplab_matting.exporting import export
from deeplab_matting.training import models
from deeplab_matting.training.config import InitConfig, load_config
from tests.support import ROOT, TINY, seeded_network
from tests.support import scene as make_scene


def test_its_saved_model_gives_the_bundled_networks_alphas(command, tmp_path):
    scene = make_scene(65, 65)
    assert command("export", checkpoint="bundled", export_dir=tmp_path / "m")[0] == 0
    signatures = tf.saved_model.load(str(tmp_path / "m")).signatures
    inputs = {"image": tf.constant(scene.image[None]), "trimap": tf.constant(scene.trimap[None])}
    alphas = []
    for name, linear_light in [("serving_default", False), ("linear_light", True)]:
        bundled, exported = (
            load_matter(**which, canvas=65)(
                scene.image, scene.trimap, linear_light=linear_light
            ).alpha
            for which in ({"method": "context_aware"}, {"model": tmp_path / "m"})
        )
        alphas.append(signatures[name](**inputs)["alpha"][0].numpy())
        for other in (exported, alphas[-1]):
            assert np.abs(other - bundled)[scene.trimap == 128].mean() < 0.5 / 255
    assert np.abs(alphas[0] - alphas[1])[scene.trimap == 128].mean() > 1.5 / 255


def test_fine_tuning_starts_from_it_and_needs_its_sizes():
    scene = make_scene(65, 65)  # 16k + 1, as exports pad it
    files = [ROOT / "experiments" / f"context_aware{end}.yaml" for end in ("", "_finetune")]
    config = load_config(list(map(str, files)))
    network = models.build_model(config.model)
    assert not models.initialise(network, config.init).new
    batch = {"image": scene.image[None] / 255, "trimap": scene.trimap[None, ..., None] / 255}
    alpha = np.squeeze(network(batch)["stored_alpha"])
    assert np.abs(alpha - scene.alpha)[scene.trimap == 128].mean() < 0.05
    with pytest.raises(InputError, match=r"context_aware\.yaml"):
        models.initialise(seeded_network(**TINY), InitConfig(source="bundled"))


@pytest.mark.parametrize("layer", ["comp_proj/comp_proj_1", "patch/encoder/concat_projection"])
def test_each_encoder_has_a_say(layer, scene):
    """Training can kill an encoder's last layer, and the decoders' skips hide that well."""
    network = models.load_trained_model("bundled")
    batch = {"image": scene.image[None] / 255, "trimap": scene.trimap[None, ..., None] / 255}
    before = network(batch)["alpha"]
    shift = network.named_variables()[f"{layer}/BatchNorm/beta"]
    shift.assign(shift - 1e4)
    assert np.abs(network(batch)["alpha"] - before)[0, scene.trimap == 128].mean() > 5e-4


def test_an_export_is_checked_without_tf32(monkeypatch, tmp_path):
    seen, is_on = [], tf.config.experimental.tensor_float_32_execution_enabled

    def stop(*_):
        seen.append(is_on())
        raise InputError("Stopped.")

    monkeypatch.setattr(export, "_export_network", stop)
    with pytest.raises(InputError, match="Stopped"):
        export.export_model(seeded_network(**TINY), tmp_path / "m")
    assert seen == [False] and is_on()
