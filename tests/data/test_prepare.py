import itertools

import numpy as np
import pytest
import tensorflow as tf

from deeplab_matting.data import mining
from deeplab_matting.data import records as record_format
from deeplab_matting.data.prepare import Preparation, PrepareOptions
from deeplab_matting.data.sources import find_sources
from deeplab_matting.data.synthesis.subjects import KINDS, generate_subject
from tests.support import save, to_bytes, write_case


@pytest.mark.parametrize("kind", KINDS)
def test_generated_subjects_are_seeded_and_have_all_three_regions(kind):
    (colours, alpha), again, other = (
        generate_subject(np.random.default_rng(s), 400, kind=kind) for s in (1, 1, 2)
    )
    assert np.array_equal(colours, again[0]) and not np.array_equal(alpha, other[1])
    assert 0 <= colours.min() <= colours.max() <= 1
    assert (alpha == 0).any() and (np.abs(alpha - 0.5) < 0.3).any()
    if kind in ("glass", "smoke"):
        assert np.median(alpha[alpha > 0]) < 0.7
    else:
        assert (alpha > 0.999).any()


def test_scales_follow_the_paper():
    assert list(mining.pyramid_shapes((300, 600), 600)) == [(780, 1560), (702, 1404), (632, 1264)]
    assert list(mining.pyramid_shapes((1000, 700), 600)) == [(1000, 700), (900, 630)]


def test_windows_match_a_plain_search():
    rng = np.random.default_rng(0)
    unknown = rng.random((140, 170)) < np.linspace(0, 0.6, 170)

    def share(corner):
        return unknown[corner[0] : corner[0] + 30, corner[1] : corner[1] + 30].mean()

    def overlap(a, b):
        common = max(0, 30 - abs(a[0] - b[0])) * max(0, 30 - abs(a[1] - b[1]))
        return common / (1800 - common)

    expected = []
    for corner in sorted(
        itertools.product(range(0, 111, 5), range(0, 141, 5)), key=share, reverse=True
    ):
        if share(corner) >= 0.1 and all(overlap(corner, kept) <= 0.3 for kept in expected):
            expected.append(corner)
    assert len(expected) > 30 and mining.best_windows(unknown, 30) == expected[:30]
    assert mining.best_windows(rng.random((60, 60)) < 0.05, 30) == []


def test_every_layout_is_found_and_test_sets_are_not(tmp_path, scene):
    colours, alpha = to_bytes(scene.foreground), to_bytes(scene.alpha)
    for folder in ("Training_set/Other", "Test_set/Adobe-licensed images"):
        save(tmp_path / folder / "fg" / "x.jpg", colours)
        save(tmp_path / folder / "alpha" / "x.png", alpha)
    save(tmp_path / "cutouts" / "y.png", np.dstack([colours, alpha]))
    write_case(tmp_path / "photos_with_alpha", "z", scene)
    sources = find_sources(tmp_path)
    assert len(sources) == 3 and not any("Test_set" in source.name for source in sources)
    for source in sources:
        subject = source.load(None)
        np.testing.assert_allclose(subject.alpha, scene.alpha, atol=0.003)
        assert (
            np.abs(subject.colours - scene.foreground)[
                (scene.alpha > 0.3) & (scene.alpha < 1)
            ].mean()
            < 0.03
        )


def test_prepare_names_bad_files_and_carries_on(command, refused, tmp_path, scene):
    save(tmp_path / "fg" / "good.png", np.dstack([scene.image, to_bytes(scene.alpha)]))
    save(tmp_path / "fg" / "opaque.png", scene.image)
    save(tmp_path / "bg" / "grey.jpg", scene.trimap)
    (tmp_path / "bg" / "junk.jpg").write_text("junk")
    flags = {
        "foregrounds": tmp_path / "fg",
        "backgrounds": tmp_path / "bg",
        "output_dir": tmp_path / "out",
    }
    status, _, error = command("prepare", **flags, patch_size=64, shards=2)
    assert status == 0 and "opaque.png" in error and "junk.jpg" in error

    index = record_format.read_index(str(tmp_path / "out"))
    examples = tf.data.TFRecordDataset(index.files(str(tmp_path / "out"), "patches"))
    shapes = [
        tuple(tf.io.decode_png(record_format.parse_data(example)).shape) for example in examples
    ]
    assert shapes == [(64, 64, 4)] * index.counts["patches"] and len(shapes) >= 3
    assert "already holds records" in refused("prepare", **flags)


def test_a_strangers_shard_is_kept_but_a_stopped_runs_is_replaced(command, refused, tmp_path):
    shard = tmp_path / "patches-00000.tfrecord"
    shard.write_bytes(b"theirs")
    flags = {"synthetic": 1, "patch_size": 64, "output_dir": tmp_path}
    assert "--overwrite" in refused("prepare", **flags) and shard.read_bytes() == b"theirs"

    next(iter(Preparation(PrepareOptions(synthetic=1, overwrite=True), str(tmp_path))))
    assert command("prepare", **flags)[0] == 0 and shard.read_bytes() != b"theirs"
    assert not (tmp_path / "records.unfinished").exists()
