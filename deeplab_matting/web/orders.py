"""What a form asks for, checked, and the work that fills it."""

import dataclasses
import math
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from deeplab_matting.batch.options import GUIDES, Loading, Options
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.background import read_background
from deeplab_matting.imaging.photo import Photo, to_uint8
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.sizes import count_pixels
from deeplab_matting.imaging.sources import NamedFile
from deeplab_matting.imaging.writing import image_file, name_in_format
from deeplab_matting.matter import Matter
from deeplab_matting.web.forms import Form
from deeplab_matting.web.refusals import Refusal

UPLOADS = ("image", *GUIDES, "background")
PREVIEW_PIXELS = 750_000


class Reply(NamedTuple):
    """A file to send back, and the height and width of the upright photo that it came from."""

    content: bytes
    name: str
    photo_shape: tuple[int, int]


@dataclasses.dataclass(frozen=True)
class Order:
    """One request, checked, with its uploads not yet decoded."""

    files: dict[str, NamedFile]  # by their names in UPLOADS
    options: Options  # without an uploaded background, which is not decoded yet
    output: str
    name: str  # of the reply's file, whose suffix is the format

    @property
    def guides(self) -> dict[str, NamedFile]:
        return {kind: file for kind, file in self.files.items() if kind in GUIDES}

    def pixels(self, max_megapixels: float) -> int:
        """Of the largest picture that it involves, by the files' headers. Past the limit: 413."""
        counts = {kind: count_pixels(file) for kind, file in self.files.items()}
        sizes = [(self.files[kind].name, count, "shrink it") for kind, count in counts.items()]
        if self.options.size:
            sizes.append(("--size", math.prod(self.options.size), "make it smaller"))
        elif self.options.margin:  # the frame grows around a subject that may fill the photo
            grown = round(counts["image"] / (1 - 2 * self.options.margin) ** 2)
            sizes.append(("The photo with this --margin", grown, "give --size too"))
        for name, count, remedy in sizes:
            if count > max_megapixels * 1e6:
                raise Refusal(
                    413, f"{name} is over the limit of {max_megapixels:g} megapixels; {remedy}."
                )
        return max(count for _, count, _ in sizes)

    def cut_out(self, matter: Matter, photo: Photo) -> Reply:
        """The file that the command would write. `photo` is the uploaded image, decoded."""
        options = self.options
        if "background" in self.files:
            background = read_background(self.files["background"])
            options = dataclasses.replace(options, background=background)
        options.check_outputs({self.output: self.name}, photo.shape)
        result = options.cut_out(matter, photo, self.guides)
        return Reply(options.encode(result, self.output, self.name), self.name, photo.shape)

    def preview(self, photo: Photo) -> Reply:
        """An upright, screen-size copy that any browser draws just as this package reads it."""
        scale = min(1, math.sqrt(PREVIEW_PIXELS / math.prod(photo.shape)))
        shape = scaled_shape(photo.shape, scale)
        layers = [resize(x, shape) for x in (photo.rgb, photo.opacity) if x is not None]
        content = image_file(self.name, to_uint8(np.dstack(layers)), photo.encoding)
        return Reply(content, self.name, photo.shape)


def read_order(form: Form) -> Order:
    """Refuses all that can be refused without looking into a file."""
    texts, files = dict(form.texts), form.files
    for name in texts:
        if name in UPLOADS and name != "background":
            raise InputError(
                f"{name} is text, and the server opens no path or URL; upload the file, as in "
                f"curl -F {name}=@file.png."
            )
        if name in Loading.described():
            raise InputError(f"--{name} is chosen when the server starts; leave it out.")
    for name in files:
        if name not in UPLOADS:
            raise InputError(f"{name!r} is not a file that we take; send {', '.join(UPLOADS)}.")
        if name in texts:
            raise InputError(f"--{name} is given 2 times; give it once.")
    if "image" not in files:
        raise InputError("There is no photo; upload it as image, as in curl -F image=@photo.jpg.")
    output, format = _once(texts, "output", "cutout"), _once(texts, "format", "png")
    suffix = PurePosixPath(name_in_format(format)).suffix
    name = f"{PurePosixPath(files['image'].name).stem}_{output}{suffix}"
    order = Order(files, Options.parse(texts), output, name)
    order.options.check_guides(order.guides)
    if "background" not in files:
        order.options.check_outputs({output: name})
    return order


def read_preview_order(form: Form) -> Order:
    """For `Order.preview`: a form with the photo and nothing else."""
    if form.texts or form.files.keys() - {"image"}:
        raise InputError("A preview takes only a photo; upload it as image.")
    order = read_order(form)
    return dataclasses.replace(order, name=order.name.removesuffix("cutout.png") + "preview.png")


def _once(texts: dict[str, list[str]], name: str, default: str) -> str:
    first, *more = texts.pop(name, [default])
    if more:
        raise InputError(f"{name} is given {1 + len(more)} times; ask for one file a request.")
    return first
