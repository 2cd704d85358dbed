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
