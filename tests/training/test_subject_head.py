"""The subject head, from a shop's photos to a finder that uses its export."""

import numpy as np
import pytest

from deeplab_matting.data import pipeline, views
from deeplab_matting.data.sources import Subject
from deeplab_matting.errors import InputError
from deeplab_matting.guides.finder import SubjectFinder
from deeplab_matting.imaging.photo import read_photo, to_float
from deeplab_matting.imaging.view_layout import FEATURE_SHAPE, HEAD_SIDE
from deeplab_matting.training.config import DataConfig, load_config, save_config
from deeplab_matting.training.losses import overlap_loss
from deeplab_matting.training.run_folder import check_same_model
from tests.segmenters import iou, shared_weights, still_life
from tests.support import save, write_tf1_checkpoint
from tests.training.jobs import experiment_file, overrides


def test_a_shop_teaches_the_head_to_take_only_its_product(command, tmp_path, tmp_path_factory):
    weights, (rgb, regions) = shared_weights(tmp_path_factory), still_life()
    save(tmp_path / "shop" / "image" / "a.png", rgb)
    save(tmp_path / "shop" / "mask" / "a.png", regions["block"])
    records, run, export = (tmp_path / name for name in ("records", "run", "export"))
    flags = {"views": 4, "weights_dir": weights, "output_dir": records}
    assert command("prepare", foregrounds=tmp_path / "shop", **flags)[0] == 0
    files = [f"--config_file={experiment_file(f'subject_head{end}')}" for end in ("", "_finetune")]
    settings = overrides(
        str(records),
        model=None,
        data={"crop_size": DataConfig().crop_size},
        init={"source": "bundled"},
        optimizer={"learning_rate": 0.002, "warmup_steps": 0},
        trainer={"train_steps": 20, "steps_per_loop": 20},
        runtime={"mixed_precision_dtype": "float32"},
    )
    assert command("train", *files, model_dir=run, params_override=settings, mode="train")[0] == 0
    assert command("export", checkpoint=run, export_dir=export)[0] == 0
    assert sum(path.stat().st_size for path in export.iterdir()) < 10e6
    assert iou(SubjectFinder(weights)(read_photo(rgb)), regions["block"]) < 0.5
    assert iou(SubjectFinder(weights, export)(read_photo(rgb)), regions["block"]) > 0.85


def test_a_run_of_the_head_may_resume_as_nothing_else(tmp_path):
    config = load_config([experiment_file("subject_head")])
    save_config(config, str(tmp_path))
    write_tf1_checkpoint(tmp_path / "ckpt-1", {"a": np.float32(1)})
    check_same_model(config, str(tmp_path))
    with pytest.raises(InputError, match="another model"):
        check_same_model(load_config([experiment_file("refiner")]), str(tmp_path))


@pytest.mark.parametrize("has_photo", [True, False])
def test_every_picture_keeps_its_mask_on_its_subject(has_photo):
    alpha = np.zeros((200, 260), np.float32)
    alpha[30:170, 20:150] = 1
    rgb = np.dstack([alpha, 0 * alpha, 0 * alpha])
    subject = Subject(rgb, alpha, rgb if has_photo else None)
    pictures = list(views.pictures(np.random.default_rng(0), subject, 40, plain=False))
    for colours, mask in pictures:
        assert colours.shape[:2] == mask.shape
        assert np.abs(colours[mask > 0.99] - (1, 0, 0)).max(initial=0) < 0.02
    assert len({mask.tobytes() for _, mask in pictures}) > 5
    assert any(not mask.any() for _, mask in pictures) == has_photo


def test_mirroring_a_view_turns_its_features_with_its_mask():
    features = np.zeros(FEATURE_SHAPE, np.int8)
    features[0], features[1] = 5, -7  # the class token, and the top left patch
    thumbnail = np.zeros((HEAD_SIDE, HEAD_SIDE, 4), np.uint8)
    thumbnail[0, 0] = 255
    corners = set()
    for seed in range(8):
        sample = pipeline.view_sample(features.tobytes() + thumbnail.tobytes(), [0, seed], True)
        assert sample["features"][0, 0] == 5
        corners.add((np.argmin(sample["features"][1:, 0]), np.argmax(sample["alpha"][0])))
    assert corners == {(0, 0), (23, HEAD_SIDE - 1)}


def test_the_overlap_loss_is_one_less_the_iou():
    truth, mask = (
        to_float(np.uint8(rows)).reshape(1, 2, 2, 1)
        for rows in ([255, 255, 0, 0], [255, 0, 255, 0])
    )
    assert float(overlap_loss(truth, mask)) == pytest.approx(2 / 3, abs=2e-3)
    assert float(overlap_loss(0 * truth, 0 * mask)) == 0


@pytest.mark.parametrize(
    ("name", "override"),
    [("subject_head", "losses.colour_l1=1"), ("refiner", "losses.mask_entropy=1")],
)
def test_a_loss_of_another_model_is_refused(name, override):
    with pytest.raises(InputError, match=r"subject.head"):
        load_config([experiment_file(name)], override)
