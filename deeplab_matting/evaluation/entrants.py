"""What can be scored: a matter, or a folder of another tool's predictions."""

import dataclasses
import logging
from collections.abc import Callable

import numpy as np

from deeplab_matting.errors import InputError, SegmentersError
from deeplab_matting.evaluation.datasets import Case
from deeplab_matting.guides.labels import is_stepped
from deeplab_matting.guides.layers import read_layer
from deeplab_matting.guides.masks import alpha_of
from deeplab_matting.imaging.files import ImageFolder, PathLike
from deeplab_matting.imaging.matte import Matte
from deeplab_matting.imaging.photo import Photo, fit_to_photo, quantize, to_uint8


@dataclasses.dataclass(frozen=True)
class Prediction:
    """An entrant's answer, rounded to the 8 bits at which it is scored."""

    alpha: np.ndarray  # uint8 [H, W]
    foreground: np.ndarray | None = None  # uint8 [H, W, 3]

    def rgba(self, photo: Photo) -> np.ndarray:
        """Without a foreground, the photo's colours stand in."""
        return np.dstack(
            [to_uint8(photo.rgb) if self.foreground is None else self.foreground, self.alpha]
        )


Entrant = Callable[[Case], Prediction]


def from_matter(matter: Callable[..., Matte]) -> Entrant:
    """A refused trimap is a fault in the data set, and stops the run. With any other guide, a
    refusal is the method's answer, and scores as an empty matte.
    """

    def predict(case: Case) -> Prediction:
        guide = {"trimap": case.trimap} if case.guide is None else case.guide
        try:
            matte = matter(case.photo, **guide, linear_light=case.linear_light)
        except SegmentersError:
            raise
        except InputError as error:
            if case.guide is not None:
                logging.getLogger(__name__).warning("%s counts as empty: %s", case.name, error)
                return Prediction(np.zeros(case.photo.shape, np.uint8))
            raise InputError(f"{case.name}: {error}") from None
        return Prediction(quantize(matte.alpha), quantize(matte.foreground))

    return predict


def from_folder(folder: PathLike, names: list[str]) -> Entrant:
    """A grey matte or an RGBA cut-out for each of `names`."""
    files = ImageFolder(folder)
    paths = {name: files[name] for name in names}  # so a missing one is reported before any work
    return lambda case: read_prediction(paths[case.name], case.photo)


def read_prediction(path: PathLike, photo: Photo) -> Prediction:
    """A grey matte gives only alpha; an RGBA cut-out gives the foreground too."""
    layer = read_layer(path, "prediction")
    rgb, opacity = (
        fit_to_photo(to_uint8(layer.picture.rgb), layer.name, photo),
        layer.picture.opacity,
    )
    if opacity is None and (layer.is_coloured or np.array_equal(rgb, to_uint8(photo.rgb))):
        if layer.has_alpha_channel:  # a cut-out that removes nothing
            return Prediction(np.full(photo.shape, 255, np.uint8), rgb)
        if layer.is_coloured and not is_stepped(layer.values):
            raise InputError(f"{layer.name} has colours but no alpha; give a grey matte or RGBA.")
    alpha = fit_to_photo(quantize(alpha_of(layer)), layer.name, photo)
    return Prediction(alpha, None if opacity is None else rgb)
