import numpy as np
import pytest
from PIL import Image

from deeplab_matting import InputError, cutout
from deeplab_matting.evaluation import entrants, scoring
from deeplab_matting.evaluation.datasets import open_dataset
from tests.support import ROOT, load, python, save, to_bytes


@pytest.mark.parametrize(
    "photo, trimap, alpha",
    [
        ("image/x.png", "trimap/x.png", "alpha/x.png"),
        (
            "input_training_lowres/x.png",
            "trimap_training_lowres/Trimap1/x.png",
            "gt_training_lowres/x.png",
        ),
        ("merged/x.png", "trimaps/x.png", "alpha_copy/x.png"),
        ("original/x.jpg", "trimap/x.png", "mask/x.png"),
        ("validation/original/x.jpg", "validation/trimap/x.png", "validation/mask/x.png"),
        ("P3M-500-P/blurred_image/x.jpg", "P3M-500-P/trimap/x.png", "P3M-500-P/mask/x.png"),
    ],
)
def test_layouts_of_photos(tmp_path, scene, photo, trimap, alpha):
    save(tmp_path / photo, scene.image)
    save(tmp_path / trimap, np.dstack([scene.trimap] * 3))
    save(tmp_path / alpha, to_bytes(scene.alpha))
    case = open_dataset(tmp_path).cases["x"]()
    np.testing.assert_array_equal(case.trimap, scene.trimap)
    np.testing.assert_array_equal(case.alpha, to_bytes(scene.alpha))


@pytest.fixture
def voc(tmp_path):
    rng = np.random.default_rng(0)
    for number, shape in enumerate([(20, 50), (70, 90), (48, 30), (60, 70)]):
        save(
            tmp_path / "voc" / f"{number}.jpg", rng.integers(256, size=(*shape, 3), dtype=np.uint8)
        )
    return tmp_path / "voc"


@pytest.fixture
def adobe(tmp_path, scene):
    test = tmp_path / "adobe" / "Test_set"
    for name in "ab":
        layers = test / "Adobe-licensed images"
        save(layers / "fg" / f"{name}.png", scene.image)
        save(layers / "alpha" / f"{name}.png", to_bytes(scene.alpha))
        for k in range(2):
            save(layers / "trimaps" / f"{name}_{k}.png", scene.trimap)
    (test / "test_fg_names.txt").write_bytes(b"b.png\r\na.png\r\n")
    (test / "test_bg_names.txt").write_bytes(b"0.jpg\r\n1.jpg\r\n2.jpg\r\n3.jpg\r\n")
    return test.parent


def test_composition_1k_follows_the_lists_and_adobes_rule(adobe, voc, scene):
    cases = open_dataset(adobe, backgrounds=voc).cases
    assert list(cases) == ["b_0", "b_1", "a_0", "a_1"]
    weight = to_bytes(scene.alpha)[..., None] / 255
    enlarged = np.asarray(Image.open(voc / "0.jpg").resize((120, 48), Image.Resampling.BICUBIC))
    for name, background in [("b_0", enlarged), ("a_1", load(voc / "3.jpg"))]:
        expected = np.floor(weight * scene.image + (1 - weight) * background[:48, :64])
        np.testing.assert_array_equal(cases[name]().photo.rgb, expected)
    with pytest.raises(InputError, match="--backgrounds"):
        open_dataset(adobe)
    (adobe / "Test_set/test_fg_names.txt").write_text("\n")
    with pytest.raises(InputError, match="is empty"):
        open_dataset(adobe, backgrounds=voc)


def test_the_composition_1k_script(adobe, voc, tmp_path):
    (adobe / "Training_set").mkdir()
    (adobe / "Training_set" / "training_bg_names.txt").write_text("COCO_train2014_2.jpg\n")
    flags = [
        f"--adobe={adobe}",
        f"--coco={voc}",
        f"--voc={voc}",
        f"--output_dir={tmp_path / 'out'}",
    ]
    assert python(ROOT / "datasets" / "composition1k.py", *flags).returncode == 0
    assert [path.name for path in (tmp_path / "out/train/backgrounds").iterdir()] == ["2.jpg"]
    arranged, direct = (
        d.cases["a_0"]() for d in (open_dataset(tmp_path / "out"), open_dataset(adobe, None, voc))
    )
    np.testing.assert_array_equal(arranged.photo.rgb, direct.photo.rgb)
    np.testing.assert_array_equal(arranged.foreground, direct.foreground)


def test_distinctions_646_gets_generated_trimaps(tmp_path, voc, scene):
    save(tmp_path / "d/Test/FG/x.png", scene.image)
    save(tmp_path / "d/Test/GT/x.png", to_bytes(scene.alpha))
    (tmp_path / "d/Test/bg_test.txt").write_bytes(b"1.jpg\r\n3.jpg\r\n")
    dataset = open_dataset(tmp_path / "d", backgrounds=voc)
    assert "dilated" in dataset.trimaps
    assert (dataset.cases["x_1"]().trimap[(scene.alpha > 0) & (scene.alpha < 1)] == 128).all()


def test_unknown_layouts_and_trimap_sets_are_refused(tmp_path, dataset):
    with pytest.raises(InputError, match="no layout"):
        open_dataset(tmp_path)
    with pytest.raises(InputError, match="Trimap2"):
        open_dataset(dataset, "Trimap2")


def test_distinctions_646_is_dealt_its_backgrounds_in_natural_order(tmp_path, voc, scene):
    for name in ("test_10", "test_2"):
        save(tmp_path / f"d/Test/FG/{name}.png", scene.image)
        save(tmp_path / f"d/Test/GT/{name}.png", to_bytes(scene.alpha))
    (tmp_path / "d/Test/bg_test.txt").write_text("1.jpg\n3.jpg\n")
    case = open_dataset(tmp_path / "d", backgrounds=voc).cases["test_2_0"]()
    np.testing.assert_array_equal(case.photo.rgb[0, :5], load(voc / "1.jpg")[0, :5])


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_labelled_trimaps_beside_a_zero_one_truth(dataset, scene, kind):
    save(dataset / "trimap/a.png", kind([0, 255, 15])[scene.trimap // 127])
    save(dataset / "alpha/a.png", kind(scene.alpha > 0.5))
    with pytest.raises(InputError, match="keep:15,unknown:255"):
        open_dataset(dataset).cases["a"]()
    cases = open_dataset(dataset, labels="keep:15,unknown:255").cases
    for name, truth in [("a", scene.alpha > 0.5), ("b", scene.alpha)]:
        np.testing.assert_array_equal(cases[name]().trimap, scene.trimap)
        np.testing.assert_array_equal(cases[name]().alpha, to_bytes(truth))


def test_a_trimap_without_unknown_pixels_is_not_scored(dataset, scene):
    save(dataset / "trimap/a.png", to_bytes(scene.alpha > 0.5))
    with pytest.raises(InputError, match="a has no unknown pixel"):
        scoring.score(open_dataset(dataset).cases["a"](), entrants.Prediction(scene.trimap))


def test_mask_is_taken_as_the_truth_aloud(dataset, caplog):
    assert open_dataset(dataset).truth == "alpha" and not caplog.text
    (dataset / "alpha").rename(dataset / "mask")
    summary = scoring.summarise(open_dataset(dataset), [{"ours": {}}] * 3)
    assert summary["truth"] == "mask, taken as the true alpha" and "as the true" in caplog.text


def test_predictions_are_read_by_what_they_are(tmp_path, dataset, scene):
    photo, alpha = open_dataset(dataset).cases["a"]().photo, to_bytes(scene.alpha)
    opaque = np.full_like(alpha, 255)
    for pixels, expected in [
        (np.dstack([scene.image, opaque]), opaque),
        (np.dstack([alpha, alpha, alpha, opaque]), alpha),
        (alpha // 128, alpha // 128 * 255),
    ]:
        read = entrants.read_prediction(save(tmp_path / "p.png", pixels), photo)
        np.testing.assert_array_equal(read.alpha, expected)
    with pytest.raises(InputError, match="colours but no alpha"):
        entrants.read_prediction(dataset / "image/b.png", photo)


def test_only_alphamatting_com_is_scored_in_linear_light(dataset):
    asked = []

    def matter(photo, trimap, linear_light):
        asked.append(linear_light)
        return cutout(photo, trimap, method="closed_form")

    plain = open_dataset(dataset)
    entrants.from_matter(matter)(plain.cases["a"]())
    for old, new in [("image", "input"), ("alpha", "gt"), ("trimap", "trimap")]:
        (dataset / old).rename(dataset / f"{new}_training_lowres")
    linear = open_dataset(dataset)
    entrants.from_matter(matter)(linear.cases["a"]())
    recorded = [scoring.summarise(d, [{"ours": {}}] * 3)["linear_light"] for d in (plain, linear)]
    assert asked == recorded == [False, True]
