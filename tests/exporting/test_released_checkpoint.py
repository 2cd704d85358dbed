import numpy as np

from deeplab_matting import load_matter
from deeplab_matting.modeling import checkpoints
from tests.reference.seeded_weights import seeded_value
from tests.support import REFERENCE, variable_shapes, write_tf1_checkpoint

SHAPES = variable_shapes("context_aware_variables.tsv")


def test_a_full_size_tf1_checkpoint_becomes_the_authors_results(command, tmp_path):
    tensors = {name: seeded_value(name, shape) for name, shape in SHAPES.items()}
    tensors |= {
        "global_step": np.int64(7),
        "comp_proj/comp_proj_1/biases/Momentum": np.ones(8, "f"),
    }
    prefix = write_tf1_checkpoint(tmp_path / "lap_fea_da_color" / "model.ckpt", tensors)
    assert command("export", checkpoint=f"{prefix}.index", export_dir=tmp_path / "export")[0] == 0

    golden = np.load(REFERENCE / "golden_161x113.npz")
    image, trimap, unknown = golden["image"], golden["trimap"], golden["trimap"] == 128
    matte = load_matter(model=tmp_path / "export", precision="float32")(image, trimap)
    soft = unknown & (matte.alpha > 0) & (matte.alpha < 1)
    assert soft.sum() > 0.9 * unknown.sum()
    np.testing.assert_allclose(matte.alpha[soft], golden["alpha"][soft], atol=1e-4)
    np.testing.assert_allclose(
        matte.foreground[soft], golden["foreground"][soft].clip(0, 1), atol=1e-3
    )
    default = load_matter(model=tmp_path / "export")(image, trimap)
    assert np.abs(default.alpha - matte.alpha)[unknown].mean() < 1 / 255


def test_a_checkpoint_without_the_foreground_decoder_gives_an_alpha_model():
    shapes = {k: v for k, v in SHAPES.items() if not k.startswith(checkpoints.FOREGROUND_SCOPES)}
    checkpoint = checkpoints.Checkpoint(
        "lap", "lap", shapes, lambda name: np.zeros(shapes[name], "f")
    )
    assert not checkpoints.load_released_network(checkpoint).options.foreground_decoder
