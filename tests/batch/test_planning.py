import pytest

from deeplab_matting.batch.planning import plan_folder
from tests.support import save


@pytest.mark.parametrize("kinds", [[], ["mask", "scribbles"]])
def test_a_job_may_have_any_number_of_guides(tmp_path, scene, kinds):
    folder = tmp_path / "in"
    guides = {kind: save(folder / f"a_{kind}.png", scene.trimap) for kind in kinds}
    save(folder / "a.jpg", scene.image)
    outputs = {"cutout": tmp_path / "out"}
    ((_, job),) = plan_folder(folder, dict.fromkeys(kinds, folder), outputs, {"cutout": ".png"})
    assert job.guides == guides
