import numpy as np
import pytest

from deeplab_matting import InputError
from deeplab_matting.data.sources import find_sources
from deeplab_matting.evaluation.datasets import open_dataset
from tests.support import save, to_bytes


def test_duts_trains_on_its_training_set_only(tmp_path, scene):
    for name in ("DUTS-TR", "DUTS-TE"):
        save(tmp_path / name / f"{name}-Image" / "a.jpg", scene.image)
        save(tmp_path / name / f"{name}-Mask" / "a.png", to_bytes(scene.alpha))
    (source,) = find_sources(tmp_path)
    assert "DUTS-TR-Image" in source.name and source.load(None).coarse
    with pytest.raises(InputError, match="no foregrounds"):
        find_sources(tmp_path / "DUTS-TE")
    assert (open_dataset(tmp_path / "DUTS-TE").cases["a"]().alpha == to_bytes(scene.alpha)).all()


@pytest.mark.parametrize(
    "folder, hard, coarse", [("mask", True, True), ("mask", False, False), ("alpha", True, False)]
)
def test_only_a_hard_mask_is_coarse(tmp_path, scene, folder, hard, coarse):
    save(tmp_path / "image" / "a.png", scene.image)
    save(tmp_path / folder / "a.png", to_bytes(scene.alpha > 0.5 if hard else scene.alpha))
    assert find_sources(tmp_path)[0].load(None).coarse is coarse


@pytest.mark.parametrize("form", ["colour", "grey", "cut-out"])
def test_swapped_folders_are_refused(tmp_path, scene, form):
    alpha, grey = to_bytes(scene.alpha), np.random.default_rng(0).integers(256, size=(48, 64))
    colours = {
        "colour": scene.image,
        "grey": np.uint8(grey),
        "cut-out": np.dstack([scene.image, alpha]),
    }
    save(tmp_path / "fg" / "a.png", alpha)
    save(tmp_path / "alpha" / "a.png", colours[form])
    with pytest.raises(InputError, match="swap"):
        find_sources(tmp_path)[0].load(None)


def test_labels_apply_to_label_images_and_leave_true_alphas_alone(tmp_path, scene):
    for name, alpha in {
        "a": np.uint8([2, 3, 1])[scene.trimap // 127],
        "b": to_bytes(scene.alpha),
    }.items():
        save(tmp_path / "fg" / f"{name}.png", scene.image)
        save(tmp_path / "alpha" / f"{name}.png", alpha)
    with pytest.raises(InputError, match="--labels"):
        find_sources(tmp_path)[0].load(None)
    labelled, true = (source.load(None) for source in find_sources(tmp_path, "keep:1,unknown:3"))
    assert labelled.coarse and (to_bytes(labelled.alpha) == scene.trimap).all()
    assert not true.coarse and (to_bytes(true.alpha) == to_bytes(scene.alpha)).all()
