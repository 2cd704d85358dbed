import tarfile
import tempfile

import numpy as np
import pytest

from deeplab_matting import InputError
from deeplab_matting.modeling import checkpoints
from deeplab_matting.modeling.context_aware import ContextAwareNetwork, ContextAwareOptions
from tests.reference.seeded_weights import seeded_value
from tests.support import TINY, seeded_network, variable_shapes, write_tf1_checkpoint

DEEPLAB = variable_shapes("deeplab_xception65_variables.tsv")


def in_memory(shapes):
    return checkpoints.Checkpoint(
        "ckpt", "ckpt", shapes, lambda name: seeded_value(name, shapes[name])
    )


def test_a_prefix_its_files_its_folder_and_a_tarball_all_open(tmp_path):
    prefix = write_tf1_checkpoint(
        tmp_path / "model" / "lap" / "model.ckpt", {"a/b": np.float32([1, 2])}
    )
    (tmp_path / "model" / "lap" / "checkpoint").write_text(
        'model_checkpoint_path: "/gone/model.ckpt"'
    )
    with tarfile.open(tmp_path / "model.tar.gz", "w:gz") as tar:
        tar.add(tmp_path / "model", "model")
    for path in (
        prefix,
        f"{prefix}.index",
        tmp_path / "model/lap",
        tmp_path / "model",
        tmp_path / "model.tar.gz",
    ):
        assert checkpoints.open_checkpoint(str(path)).tensor("a/b", [2]).tolist() == [1, 2]

    write_tf1_checkpoint(tmp_path / "model" / "colour" / "model.ckpt", {"a": np.float32(1)})
    with pytest.raises(InputError, match="several checkpoints"):
        checkpoints.open_checkpoint(str(tmp_path / "model"))
    (tmp_path / "model/lap/model.ckpt.data-00000-of-00001").unlink()
    with pytest.raises(InputError, match="missing or damaged"):
        checkpoints.open_checkpoint(prefix).tensor("a/b", [2])


def test_a_tarball_opens_without_extracts_filter_and_stays_in_its_folder(tmp_path, monkeypatch):
    monkeypatch.delattr(tarfile.TarFile, "extract")  # Debian 12's has no safe form
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    write_tf1_checkpoint(tmp_path / "model" / "model.ckpt", {"a": np.float32([1, 2])})
    for name, folder in [("good.tgz", "./model"), ("bad.tgz", "../outside")]:
        with tarfile.open(tmp_path / name, "w:gz") as tar:
            tar.add(tmp_path / "model", folder)
    assert checkpoints.open_checkpoint(str(tmp_path / "good.tgz")).read("a").tolist() == [1, 2]
    with pytest.raises(InputError, match="lies outside"):
        checkpoints.open_checkpoint(str(tmp_path / "bad.tgz"))
    assert not (tmp_path / "scratch" / "outside").exists()


def test_missing_and_misshapen_tensors_are_named():
    network = seeded_network(**TINY)
    shapes = {name: tuple(variable.shape) for name, variable in network.named_variables().items()}
    victim = "patch/encoder/aspp2/weights"
    with pytest.raises(InputError, match=f"{victim} .* has shape"):
        checkpoints.restore(network, in_memory(shapes | {victim: (1, 2)}))
    del shapes[victim]
    with pytest.raises(InputError, match=f"lacks the tensor {victim}"):
        checkpoints.restore(network, in_memory(shapes))


def test_deeplab_fills_both_encoders():
    network = ContextAwareNetwork(ContextAwareOptions(middle_units=17, foreground_decoder=False))
    report = checkpoints.start_from_deeplab(network, in_memory(DEEPLAB))
    assert len(report.loaded) == 2 * (660 + 3 * 5)
    assert "comp/encoder/aspp1" in str(report) and "aspp0" not in str(report)
    variables = network.named_variables()
    for name in report.loaded:
        theirs = name.split("/encoder/")[1]
        value = variables[name].numpy()
        if theirs.endswith("conv1_1/weights"):
            assert not value[:, :, 3].any()
            value = value[:, :, :3]
        np.testing.assert_array_equal(value, seeded_value(theirs, DEEPLAB[theirs]))

    victim = "xception_65/entry_flow/conv1_2/BatchNorm/beta"
    with pytest.raises(InputError, match=victim):
        checkpoints.start_from_deeplab(
            network, in_memory({k: v for k, v in DEEPLAB.items() if k != victim})
        )


def test_a_real_deeplab_index_has_the_listed_variables(third_party):
    index = third_party / "reference" / "deeplabv3_pascal_trainval.model.ckpt.index"
    assert checkpoints.open_checkpoint(str(index)).shapes == DEEPLAB
