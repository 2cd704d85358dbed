"""One photo's files in, its files out."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import cv2

from deeplab_matting.imaging.photo import Photo
from deeplab_matting.imaging.writing import image_file, output_format
from deeplab_matting.matter import Matter


@dataclasses.dataclass(frozen=True)
class Style:
    """What all the photos of a job share."""

    guide: str = "trimap"  # or "mask" or "scribbles"
    band: float | None = None
    background: Photo | None = None
    crop: bool = False
    linear_light: bool = False

    def channels(self, output: str) -> int:
        return {"cutout": 4 if self.background is None else 3, "foreground": 3}.get(output, 1)


@dataclasses.dataclass(frozen=True)
class Job:
    image: Path
    guide: Path
    outputs: dict[str, Path]  # some of "cutout", "alpha", "foreground" and "trimap"

    @property
    def inputs(self) -> list[Path]:
        return [self.image, self.guide]


def render(
    matter: Matter, photo: Photo, job: Job, style: Style, note: str = ""
) -> Iterator[tuple[Path, bytes]]:
    """Each output's path and content, with `note` as its comment."""
    for kind, path in job.outputs.items():
        output_format(path, style.channels(kind), photo.shape)
    matte = matter(
        photo, band=style.band, linear_light=style.linear_light, **{style.guide: job.guide}
    )
    matte = dataclasses.replace(matte, encoding=dataclasses.replace(matte.encoding, note=note))
    framed = matte.cropped() if style.crop else matte
    layers = {
        "cutout": lambda: (
            cv2.merge([framed.foreground, framed.alpha])
            if style.background is None
            else framed.composite(style.background)
        ),
        "alpha": lambda: framed.alpha,
        "foreground": lambda: framed.foreground,
        "trimap": lambda: matte.trimap,  # never cropped, so that it can be edited and used again
    }
    for kind, path in job.outputs.items():
        yield path, image_file(path, layers[kind](), matte.encoding)
