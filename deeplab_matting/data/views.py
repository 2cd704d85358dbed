"""Views: whole pictures with their DINOv2 features, which the subject head learns from.

DINOv2 costs far more than the head, so it runs once, here, and so does all the augmentation
that it would notice. A view's bytes are its int8 features, of FEATURE_SHAPE,
then a uint8 thumbnail [HEAD_SIDE, HEAD_SIDE, 4] of the picture and its true mask.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from deeplab_matting.data.sources import Subject
from deeplab_matting.data.synthesis.textures import (
    PhotoSource,
    blur,
    log_uniform,
    noise,
    photo_crop,
    surface,
)
from deeplab_matting.imaging.boxes import Box
from deeplab_matting.imaging.colours import composite
from deeplab_matting.imaging.photo import quantize
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.view_layout import DINO_SIDE, HEAD_SIDE
from deeplab_matting.runtime.segmenters import load_parts, weights_folder

Picture = tuple[np.ndarray, np.ndarray]  # float32 RGB and alpha

# How often a view of a photo is a close-up, and how often it brings an extra view with it.
_CLOSE_UP, _EXTRA_STUDIO_SHOT, _EXTRA_EMPTY = 0.15, 0.12, 0.06
_LARGEST_SIDE = 3 * DINO_SIDE


class ViewMaker:
    """Turns subjects into views. It loads DINOv2, and downloads that if need be."""

    def __init__(self, weights_dir: str | None, backgrounds: PhotoSource | None) -> None:
        self._backgrounds = backgrounds
        self._dino = load_parts(weights_folder(weights_dir), ["dino"], threads=1)["dino"]

    def __call__(
        self, rng: np.random.Generator, subject: Subject, count: int, plain: bool
    ) -> Iterator[bytes]:
        """`count` views and a few extras; or, if `plain`, one view with no augmentation."""
        for rgb, alpha in pictures(rng, subject, count, plain, self._backgrounds):
            square = quantize(resize(rgb, (DINO_SIDE, DINO_SIDE)))
            layers = square, quantize(np.ascontiguousarray(alpha))
            thumbnail = np.dstack([resize(layer, (HEAD_SIDE, HEAD_SIDE)) for layer in layers])
            yield self._dino(rgb=square[None])["features"].tobytes() + thumbnail.tobytes()


def pictures(
    rng: np.random.Generator,
    subject: Subject,
    count: int,
    plain: bool,
    backgrounds: PhotoSource | None = None,
) -> Iterator[Picture]:
    """A photo is shown as it is, or closer. A cut-out, which has no setting, goes in a studio.
    With `backgrounds`, either is moved in front of one of those instead.
    """
    shape = scaled_shape(subject.alpha.shape, min(1, _LARGEST_SIDE / max(subject.alpha.shape)))
    colours = subject.filled_colours() if subject.photo is None else subject.photo
    rgb, alpha = resize(colours, shape), resize(subject.alpha, shape)
    present = alpha.max() > 0.5
    if backgrounds and present and not (plain and subject.photo is not None):
        for _ in range(1 if plain else count):
            copies = rng.choice([1, 2, 4, 7]) if subject.photo is None else 1
            yield _on_location(rng, rgb, alpha, backgrounds(rng), copies)
    elif subject.photo is None:
        for _ in range(1 if plain else count):
            yield _studio_shot(rng, rgb, alpha) if present else _empty_studio(rng)
    elif plain:
        yield rgb, alpha
    else:
        for _ in range(count):
            if rng.random() < 0.5:
                rgb, alpha = cv2.flip(rgb, 1), cv2.flip(alpha, 1)
            yield (
                _close_up(rng, rgb, alpha) if present and rng.random() < _CLOSE_UP else (rgb, alpha)
            )
            if present and rng.random() < _EXTRA_STUDIO_SHOT:
                yield _studio_shot(rng, rgb, alpha)
            if rng.random() < _EXTRA_EMPTY:
                yield _setting_alone(rng, rgb, alpha)


def _subject_box(alpha: np.ndarray) -> Box:
    box = Box.around(alpha > 0.5)
    assert box, "`pictures` moves only a subject that is present"
    return box


def _close_up(rng: np.random.Generator, rgb: np.ndarray, alpha: np.ndarray) -> Picture:
    """The subject nearly fills the frame, which may cut it."""
    top, left, bottom, right = _subject_box(alpha)
    spans = []
    for start, stop in ((top, bottom), (left, right)):
        margins = rng.uniform(-0.12, 0.3, 2) * (stop - start)
        spans.append(slice(max(0, int(start - margins[0])), int(stop + margins[1]) + 1))
    window = tuple(spans)
    return (rgb[window], alpha[window]) if min(alpha[window].shape) >= 100 else (rgb, alpha)


def _setting_alone(rng: np.random.Generator, rgb: np.ndarray, alpha: np.ndarray) -> Picture:
    """A large part of the photo that holds none of the subject, or else an empty studio."""
    for _ in range(30):
        height, width = (max(1, int(side * rng.uniform(0.35, 0.8))) for side in alpha.shape)
        top, left = rng.integers(len(alpha) - height + 1), rng.integers(alpha.shape[1] - width + 1)
        window = np.s_[top : top + height, left : left + width]
        if alpha[window].max() < 0.1:
            return rgb[window], alpha[window]
    return _empty_studio(rng)


def _empty_studio(rng: np.random.Generator) -> Picture:
    return _studio_background(rng), np.zeros((DINO_SIDE, DINO_SIDE), np.float32)


def _studio_background(rng: np.random.Generator) -> np.ndarray:
    """Paper, paint or a pattern, unevenly lit, and at times with a table's edge across it."""

    def material() -> np.ndarray:
        if rng.random() < 0.25:
            return blur(surface(rng, DINO_SIDE, None), log_uniform(rng, 0.3, 8))
        grey = rng.choice([1, rng.uniform(0.75, 1), rng.uniform(0.02, 0.75)])
        colour = grey * (1 - rng.choice([0, 0.1, 0.7]) * rng.random(3))
        light = np.exp(rng.choice([0, 0.04, 0.12]) * noise(rng, DINO_SIDE, 300))
        return np.clip(colour * light[..., None], 0, 1).astype(np.float32)

    background = material()
    if rng.random() < 0.35:
        edge = int(rng.uniform(0.4, 0.85) * DINO_SIDE)
        background[edge:] = material()[edge:]
        background = blur(background, log_uniform(rng, 0.5, 4))
    return background


def _on_location(
    rng: np.random.Generator, rgb: np.ndarray, alpha: np.ndarray, photo: np.ndarray, copies: int
) -> Picture:
    """A bunch of `copies` of the subject, so near that the frame cuts it, before a softer photo.

    Salient-object sets seldom show this, and mark only the flower of a plant or the face of a toy.
    """
    box = _subject_box(alpha)
    layers = np.dstack([rgb, alpha])[box.slices]
    size = log_uniform(rng, 0.8, 1.7 if copies == 1 else 1.2) * DINO_SIDE
    layers = resize(layers, scaled_shape(layers.shape, size / max(layers.shape[:2])))
    height, width = layers.shape[:2]
    x, y = rng.normal((0.5, 0.62), 0.14) * DINO_SIDE
    if box.bottom == len(alpha):
        y = max(y, DINO_SIDE - height / 2)
    picture = np.zeros((DINO_SIDE, DINO_SIDE, 3), np.float32)
    covered = np.zeros((DINO_SIDE, DINO_SIDE), np.float32)
    for copy in range(copies):
        lean = rng.normal(0, 35) if copy else 0
        placing = cv2.getRotationMatrix2D((width / 2, height), lean, 1)
        placing[:, 2] += x - width / 2 + rng.normal(0, 30) * bool(copy), y - height / 2
        placed = cv2.warpAffine(layers, placing, covered.shape)
        opacity = np.ascontiguousarray(placed[..., 3])
        picture = composite(placed[..., :3] * np.float32(rng.uniform(0.8, 1)), opacity, picture)
        covered += opacity * (1 - covered)
    # Behind a subject that hides little of it, the photo's own subject must be lost in the blur.
    softness = log_uniform(rng, 1.5, 5) if covered.mean() > 0.3 else log_uniform(rng, 6, 14)
    behind = blur(photo_crop(rng, photo, DINO_SIDE, log_uniform(rng, 1, 2.5)), softness)
    picture = picture + behind * (1 - covered[..., None])
    # One light on both, so that colour does not give the paste away.
    return np.clip(picture * np.exp(rng.normal(0, 0.12, 3)), 0, 1).astype(np.float32), covered


def _studio_shot(rng: np.random.Generator, rgb: np.ndarray, alpha: np.ndarray) -> Picture:
    """The subject in a studio, at any size, with a shadow that is no part of it."""
    box = _subject_box(alpha)
    layers = np.dstack([rgb, alpha])[box.slices]
    scale = rng.uniform(0.2, 0.98) * DINO_SIDE / max(layers.shape[:2])
    squash = np.minimum(np.exp(rng.uniform(-0.35, 0.35) * np.array([1, -1])), 1)
    height, width = (max(1, int(side)) for side in scale * squash * layers.shape[:2])
    # Where the photo's frame cut the subject, the new frame does too.
    is_cut = box.bottom == len(alpha)
    y = DINO_SIDE - height if is_cut else int(rng.beta(3, 3) * (DINO_SIDE - height))
    x = int(rng.beta(3, 3) * (DINO_SIDE - width))
    canvas = np.zeros((DINO_SIDE, DINO_SIDE, 4), np.float32)
    canvas[y : y + height, x : x + width] = resize(layers, (height, width))
    placed, background = np.ascontiguousarray(canvas[..., 3]), _studio_background(rng)
    if rng.random() < 0.7:
        flatten, lean = rng.choice([1, rng.uniform(-0.5, 0.5)]), rng.normal(0, 0.5)
        lean *= flatten != 1
        base, (across, down) = y + height, rng.normal(0, 8, 2) * (flatten == 1)
        cast = np.array(
            [[1, lean, across - lean * base], [0, flatten, down + (1 - flatten) * base]]
        )
        shadow = blur(cv2.warpAffine(placed, cast, placed.shape), log_uniform(rng, 0.7, 12))
        background = background * (1 - rng.uniform(0.15, 0.75) * shadow[..., None])
    return composite(canvas[..., :3], placed, background.astype(np.float32)), placed
