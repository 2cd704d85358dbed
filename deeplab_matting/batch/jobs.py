"""One photo's files in, its files out."""

import dataclasses
from pathlib import Path

from deeplab_matting.imaging.photo import Photo, read_photo
from deeplab_matting.imaging.writing import output_format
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


def cut_out_file(matter: Matter, job: Job, style: Style, note: str = "") -> None:
    photo = read_photo(job.image)
    for kind, path in job.outputs.items():
        output_format(path, style.channels(kind), photo.shape)
    matte = matter(
        photo, band=style.band, linear_light=style.linear_light, **{style.guide: job.guide}
    )
    matte = dataclasses.replace(matte, encoding=dataclasses.replace(matte.encoding, note=note))
    framed = matte.cropped() if style.crop else matte
    savers = {
        "cutout": lambda path: framed.save(path, style.background),
        "alpha": framed.save_alpha,
        "foreground": framed.save_foreground,
        "trimap": matte.save_trimap,  # never cropped, so that it can be edited and used again
    }
    for kind, path in job.outputs.items():
        savers[kind](path)
