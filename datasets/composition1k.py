"""Arrange Adobe's Composition-1k for `prepare` and `evaluate`.

    python datasets/composition1k.py --adobe=Combined_Dataset --coco=train2017 \\
        --voc=VOC2012/JPEGImages --output_dir=composition1k

`train/foregrounds` and `train/backgrounds` are links, for `prepare`. `test` holds the 1,000
photos, composited once by Adobe's rule, for `evaluate` and for other tools.
"""

from pathlib import Path

from absl import app, flags
from tqdm import tqdm

from deeplab_matting.errors import InputError
from deeplab_matting.evaluation.datasets import open_dataset, read_names
from deeplab_matting.imaging.files import ImageFolder
from deeplab_matting.imaging.writing import write_image
from deeplab_matting.threads import map_ahead

ADOBE = flags.DEFINE_string("adobe", None, "Adobe's Combined_Dataset folder.", required=True)
COCO = flags.DEFINE_string("coco", None, "COCO train2014 or train2017, for the training set.")
VOC = flags.DEFINE_string("voc", None, "VOC2012/JPEGImages, for the test set.")
OUTPUT_DIR = flags.DEFINE_string("output_dir", None, "Where to arrange it.", required=True)


def link_training_set(source: Path, coco: Path, target: Path) -> None:
    names = read_names(source, "training_bg_names.txt")
    if not names:
        raise InputError(f"{source} has no training_bg_names.txt; check --adobe.")
    photos = ImageFolder(coco)
    # COCO's 2017 release holds the same photos under shorter names.
    paths = [
        photos[name if name in photos else name.removeprefix("COCO_train2014_")] for name in names
    ]
    (target / "backgrounds").mkdir(parents=True, exist_ok=True)
    links = {target / "backgrounds" / path.name: path for path in paths}
    for link, path in (links | {target / "foregrounds": source}).items():
        if not link.is_symlink():
            link.symlink_to(path.resolve())


def composite_test_set(source: Path, voc: Path, target: Path) -> None:
    cases = open_dataset(source, backgrounds=voc).cases

    def write(name: str) -> None:
        case = cases[name]()
        layers = {
            "image": case.photo.rgb,
            "trimap": case.trimap,
            "alpha": case.alpha,
            "fg": case.foreground,
        }
        for folder, pixels in layers.items():
            assert pixels is not None
            write_image(target / folder / f"{name}.png", pixels)

    list(tqdm(map_ahead(write, cases), total=len(cases), unit="photo"))


def main(_: list[str]) -> None:
    adobe, output = Path(ADOBE.value), Path(OUTPUT_DIR.value)
    try:
        if not (COCO.value or VOC.value):
            raise InputError("Give --coco for the training set, --voc for the test set, or both.")
        if COCO.value:
            link_training_set(adobe / "Training_set", Path(COCO.value), output / "train")
        if VOC.value:
            composite_test_set(adobe / "Test_set", Path(VOC.value), output / "test")
    except InputError as error:
        raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    app.run(main)
