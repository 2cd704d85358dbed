"""The one way from a photo to files, and every option on it, for all that cut out photos.

    matter = Loading.parse({"method": "sparse"}).load()
    options = Options.parse({"size": "1000x1000", "background": "white"})
    result = options.cut_out(matter, photo_bytes, {"mask": mask_bytes})
    content = options.encode(result, "cutout", "listing.jpg")

A field added here becomes a flag, and is covered by a folder job's rerun digest. Libraries are
imported late, so that `--help` is instant.
"""

import dataclasses
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from deeplab_matting.batch.settings import (
    Setting,
    Settings,
    not_negative,
    number,
    switch,
    whole_number,
    whole_numbers,
)
from deeplab_matting.errors import InputError
from deeplab_matting.guides.combining import check_combination, needs_segmenters
from deeplab_matting.methods.table import DEFAULT_METHOD, METHODS

if TYPE_CHECKING:
    from deeplab_matting.guides.prompts import Corners, Point
    from deeplab_matting.imaging.matte import Matte
    from deeplab_matting.imaging.photo import ImageLike, Photo
    from deeplab_matting.matter import Matter

# The guides that are images, one for each photo. Each is a keyword of `Matter.__call__`.
GUIDES = {
    "trimap": "White to keep, black to remove, grey to decide.",
    "mask": "A segmenter's binary or soft mask, at any resolution.",
    "scribbles": "White and black strokes, on a copy of the photo or on a transparent layer. "
    "They also correct a mask, a box or the found subject; there, grey means a soft edge.",
}
OUTPUTS = {
    "cutout": "The RGBA cut-out, or the composite if --background is given.",
    "alpha": "The alpha alone.",
    "foreground": "The foreground colours alone.",
    "trimap": "The trimap that was used, never cropped or framed.",
}
OUTPUT_FORMATS = ("png", "tif", "webp", "jpg")


@dataclasses.dataclass(frozen=True)
class Loading(Settings):
    """The keywords of `load_matter`. They name local paths, so no request may set them."""

    method: str | None = Setting(
        f"One of {', '.join(METHODS)}; by default {DEFAULT_METHOD}."
    ).field()
    model: str | None = Setting("An exported model's folder, in place of --method.").field()
    precision: str = Setting(
        "For the paper's network: float32, bfloat16, or auto for whichever this CPU runs faster.",
        str.lower,
    ).field("auto")
    memory_gb: float = Setting(
        "For the paper's network: larger photos are tiled.", number, not_negative
    ).field(6.0)
    canvas: int = Setting(
        "For the paper's network: pad to this square, untiled. The authors use 2101.",
        whole_number,
        not_negative,
    ).field(0)
    weights_dir: str | None = Setting(
        "The segmenters' folder. By default DEEPLAB_MATTING_WEIGHTS, or else the user's cache."
    ).field()
    subject_head: str | None = Setting(
        "An exported subject head's folder, to find subjects with in place of ours."
    ).field()

    def load(self, **more: Any) -> "Matter":
        """`more` are the keywords that no flag can hold, such as `progress`."""
        from deeplab_matting.matter import load_matter

        return load_matter(**self.given(), **more)


def _colour(text: str) -> "Photo":
    from deeplab_matting.imaging.background import parse_colour, read_background

    if (colour := parse_colour(text)) is None:
        raise InputError(f"{text!r} is not a colour; give a name such as white, or #rrggbb.")
    return read_background(colour)


def _box(text: str) -> "Corners | None":
    from deeplab_matting.guides.prompts import read_prompts

    return read_prompts(box=text).box


def _click(text: str) -> "Point":
    from deeplab_matting.guides.prompts import read_prompts

    return read_prompts(keep=text).keep[0]


def _check_labels(text: str) -> None:
    from deeplab_matting.guides.labels import parse_labels

    parse_labels(text)


def _check_band(band: float) -> None:
    from deeplab_matting.guides.bands import check_band

    check_band(band)


def _check_size(size: tuple[int, int]) -> None:
    from deeplab_matting.imaging.framing import check_size

    check_size(size)


def _check_margin(margin: float) -> None:
    from deeplab_matting.imaging.framing import check_margin

    check_margin(margin)


def _check_quality(quality: int) -> None:
    from deeplab_matting.imaging.writing import check_quality

    check_quality(quality)


class Result(NamedTuple):
    """One photo's matte, twice: as the options crop or frame it, and as it was made."""

    framed: "Matte"
    whole: "Matte"  # at the photo's size


@dataclasses.dataclass(frozen=True)
class Options(Settings):
    """How to cut out and present a photo. Nothing here is a path, so a request may set it all."""

    box: "Corners | None" = Setting(  # noqa: RUF009
        "X0,Y0,X1,Y1: two corners of a box round the subject, in pixels of the upright photo.",
        _box,
        for_matter=True,
    ).field()
    keep: "tuple[Point, ...]" = Setting(  # noqa: RUF009
        "X,Y: a click on an object to keep. May be repeated.",
        _click,
        repeated=True,
        for_matter=True,
    ).field(())
    drop: "tuple[Point, ...]" = Setting(  # noqa: RUF009
        "X,Y: a click on a part to remove. May be repeated.", _click, repeated=True, for_matter=True
    ).field(())
    automatic: bool = Setting(
        "Start from the subject that is found with no guide, so that --keep and --scribbles "
        "correct it and do not choose another.",
        switch,
        for_matter=True,
    ).field(False)
    labels: str | None = Setting(
        "What a label image's values mean, such as keep:1,unknown:3. The rest is removed.",
        check=_check_labels,
        for_matter=True,
    ).field()
    band: float | None = Setting(
        "Unknown pixels on each side of a mask's outline; no strand is followed further.",
        number,
        _check_band,
        for_matter=True,
    ).field()
    linear_light: bool = Setting(
        "Give alpha as physical coverage, and scale and mix in linear light.",
        switch,
        for_matter=True,
    ).field(False)
    # As text it is a colour. A photo is given as a value, from `read_background`.
    background: "Photo | None" = Setting(  # noqa: RUF009
        "A photo, or a colour such as white or #00ff00.", _colour
    ).field()
    crop: bool = Setting("Crop the outputs to the subject.", switch).field(False)
    size: tuple[int, int] | None = Setting(
        "WIDTHxHEIGHT: centre the subject in this frame, as large as fits inside --margin.",
        whole_numbers("1000x1000"),
        _check_size,
    ).field()
    margin: float | None = Setting(
        "The share of the frame left free on each side of the subject, such as 0.1.",
        number,
        _check_margin,
    ).field()
    quality: int | None = Setting(
        "1 to 100, for JPEG (95 by default) and WebP (lossless by default).",
        whole_number,
        _check_quality,
    ).field()

    def check_guides(self, kinds: Collection[str]) -> None:
        """Refuse a choice of GUIDES that cannot work, before anything is read or loaded."""
        check_combination({*kinds, *self.given()})

    def needs_segmenters(self, kinds: Collection[str]) -> bool:
        """Whether these options, with these GUIDES, are sure to need the download."""
        return needs_segmenters({*kinds, *self.given()})

    def check_outputs(self, names: Mapping[str, str], shape: tuple[int, int] = (1, 1)) -> None:
        """Refuse file names, by kind of output, whose formats cannot hold a photo of `shape`."""
        from deeplab_matting.imaging.writing import format_of

        for kind, name in names.items():
            if kind not in OUTPUTS:
                raise InputError(f"Unknown output {kind!r}; choose from {', '.join(OUTPUTS)}.")
            framed = self.size[::-1] if self.size and kind != "trimap" else shape
            format_of(name, self._channels(kind), framed)
        if self.quality and not any(self._quality(*output) for output in names.items()):
            raise InputError("--quality applies to JPEG and WebP pictures only; leave it out.")

    def cut_out(
        self, matter: "Matter", image: "ImageLike", guides: Mapping[str, "ImageLike"]
    ) -> Result:
        """Matte `image` with its `guides`, by their names in GUIDES; then crop or frame it."""
        self.check_guides(guides)
        settings = self.described()
        keywords = {
            name: value for name, value in self.given().items() if settings[name].for_matter
        }
        matte = matter(image, **{**guides, **keywords})
        if self.size or self.margin is not None:
            return Result(matte.framed(self.size, self.margin or 0), matte)
        return Result(matte.cropped() if self.crop else matte, matte)

    def encode(self, result: Result, kind: str, name: str, note: str = "") -> bytes:
        """One of OUTPUTS, in the format of a file called `name`, with `note` as its comment."""
        from deeplab_matting.imaging.writing import image_file

        matte = result.framed
        layers = {
            "alpha": matte.alpha,
            "foreground": matte.foreground,
            "trimap": result.whole.trimap,  # so that it can be edited and used again
        }
        values = matte.picture(self.background) if kind == "cutout" else layers[kind]
        encoding = dataclasses.replace(matte.encoding, note=note)
        return image_file(name, values, encoding, self._quality(kind, name))

    def _channels(self, kind: str) -> int:
        return {"cutout": 4 if self.background is None else 3, "foreground": 3}.get(kind, 1)

    def _quality(self, kind: str, name: str) -> int | None:
        """Mattes and trimaps stay exact."""
        from deeplab_matting.imaging.writing import format_of

        channels = self._channels(kind)
        return self.quality if channels > 1 and format_of(name, channels).has_quality else None
