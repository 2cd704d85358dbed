"""Training scenes for the refiner: a life-like photo, a guide, the truth and the classical hints.

Hints cost far more than a training step, so scenes are made once, by `prepare`.
"""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from deeplab_matting.classical.foreground import estimate_layers
from deeplab_matting.classical.hints import compute_hints
from deeplab_matting.classical.laplacian import matting_laplacian
from deeplab_matting.classical.solver import solve_alpha
from deeplab_matting.data import camera
from deeplab_matting.data.rough_guides import random_mask, random_trimap
from deeplab_matting.data.settings import is_see_through, random_setting
from deeplab_matting.data.sources import Subject
from deeplab_matting.data.synthesis.textures import PhotoSource, blur, log_uniform
from deeplab_matting.data.synthesis.wares import trimmed
from deeplab_matting.imaging.hint_layout import HINTS
from deeplab_matting.imaging.photo import quantize, to_float
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.trimap import UNKNOWN, trimap_around

# By the version of their hints. `true_alpha` is coverage; `stored_alpha` is for blending stored
# values; `certainty` is how far the two can be trusted.
_TRUTH = {"true_alpha": 1, "true_foreground": 3}
LAYOUTS = {1: HINTS[1] | _TRUTH, 2: HINTS[2] | _TRUTH | {"stored_alpha": 1, "certainty": 1}}

_ATTEMPTS = 6
_LEAST_KNOWN = 0.004  # share of the scene, for each of foreground and background
_LEAST_CONTRAST = 0.05  # across the outline, on average
_THUMBNAILS = 0.1  # share of the scenes
_MASKS, _MASKS_IF_COARSE = 0.25, 0.6  # exact soft alphas teach the most where only a trimap helps
_DEFOCUSED = 0.18  # share of the composites
_OUTLINE_ERROR = 2.5  # of a coarse mask, in its own pixels
_OUTLINE_CERTAINTY = 0.35


class View(NamedTuple):
    """A square of a subject. `scale` is the view's pixels to one of the subject's."""

    colours: np.ndarray
    alpha: np.ndarray
    photo: np.ndarray | None
    scale: float


def make_scenes(
    rng: np.random.Generator, subject: Subject, photos: PhotoSource, size: int, count: int
) -> Iterator[np.ndarray]:
    """Up to `count` scenes, each uint8 [size, size, channels of the last of LAYOUTS]."""
    subject = _snapped_to_edges(subject) if subject.coarse else subject
    for _ in range(count):
        thumbnail = rng.random() < _THUMBNAILS
        masked = rng.random() < (_MASKS_IF_COARSE if subject.coarse else _MASKS)
        for _ in range(_ATTEMPTS):
            view = _random_view(rng, subject, size, thumbnail)
            shot, certainty = _shoot(rng, view, subject.coarse, photos)
            if view.photo is None and not _stands_out(shot):
                continue
            if masked:
                trimap, mask = random_mask(rng, shot.stored_alpha)
            else:
                radius = log_uniform(rng, 0.7, 5) if thumbnail else log_uniform(rng, 3, 28)
                radius += subject.coarse * _OUTLINE_ERROR * view.scale / 2
                trimap, mask = random_trimap(rng, shot.coverage, radius), None
            if _is_usable(trimap, shot.coverage):
                drawn = bool(certainty.min() < 1)
                hints = compute_hints(to_float(shot.photo), trimap, mask, drawn=drawn)
                truth = shot.coverage, shot.colours, shot.stored_alpha, certainty
                yield cv2.merge([hints, *map(quantize, truth)])
                break


def _stands_out(shot: camera.Shot) -> bool:
    """Whether the photo shows its subject at all. One that does not would teach only to guess."""
    outside = cv2.morphologyEx(shot.coverage, cv2.MORPH_GRADIENT, np.ones((5, 5))) > 0.1
    outside &= shot.coverage < 0.3
    near = blur(shot.colours * shot.coverage[..., None], 2)[outside]
    near /= blur(shot.coverage, 2)[outside, None] + 1e-6
    contrast = np.abs(near - to_float(shot.photo[outside])).max(axis=1, initial=0)
    return not outside.any() or bool(contrast.mean() >= _LEAST_CONTRAST)


def _is_usable(trimap: np.ndarray, alpha: np.ndarray) -> bool:
    """It has both known regions, or its subject is see-through and has no opaque part to show."""
    has_foreground = np.mean(trimap > UNKNOWN) >= _LEAST_KNOWN or is_see_through(alpha)
    others = min(np.mean(trimap < UNKNOWN), np.mean(trimap == UNKNOWN))
    return bool(has_foreground and others >= _LEAST_KNOWN)


def _snapped_to_edges(subject: Subject) -> Subject:
    """A drawn mask, softened and moved by a pixel or two onto the photo's own edges."""
    assert subject.photo is not None
    unknown = trimap_around(subject.alpha > 0.5, _OUTLINE_ERROR) == UNKNOWN
    drawn = np.where(unknown, blur(subject.alpha, 0.7), subject.alpha > 0.5).astype(np.float32)
    alpha = solve_alpha(matting_laplacian(subject.photo, unknown), drawn, 0.1, tolerance=1e-3)
    alpha = np.clip(1.2 * alpha - 0.1, 0, 1)
    return dataclasses.replace(
        subject, colours=estimate_layers(subject.photo, alpha)[0], alpha=alpha
    )


def _shoot(
    rng: np.random.Generator, view: View, coarse: bool, photos: PhotoSource
) -> tuple[camera.Shot, np.ndarray]:
    """The view as it was photographed, or in a new setting; and how certain its alpha is."""
    colours, alpha, photo, scale = view
    certainty = np.ones_like(alpha)
    if photo is not None and rng.random() < (0.7 if coarse else 0.5):
        if coarse:
            outline = trimap_around(alpha > 0.5, _OUTLINE_ERROR * scale) == UNKNOWN
            certainty[outline] = _OUTLINE_CERTAINTY
        return camera.as_taken(rng, photo, colours, alpha), certainty
    if coarse:  # cut anew, just inside the old outline, so that the alpha is exact
        alpha = np.clip(0.5 + (blur(alpha, 1.5 * scale) - 0.7) * 4.5 * scale, 0, 1)
        alpha = blur(alpha, log_uniform(rng, 0.3, 1.3))
        alpha = np.clip(1.008 * alpha - 0.004, 0, 1)
        colours = trimmed(rng, colours, alpha) if rng.random() < 0.3 else colours
    elif rng.random() < 0.09:
        return camera.artwork(rng, alpha), certainty
    setting = random_setting(rng, photos, colours, alpha)
    if rng.random() < _DEFOCUSED:
        colours, alpha, setting = camera.defocused(rng, colours, alpha, setting)
    return camera.photograph(rng, colours, alpha, setting), certainty


def _random_view(rng: np.random.Generator, subject: Subject, size: int, thumbnail: bool) -> View:
    """A turned and scaled square around a point of the outline."""
    side = max(subject.alpha.shape)
    if thumbnail:
        scale = min(1, rng.uniform(0.35, 0.9) * size / side)
    elif subject.coarse:  # such sets are small, so they are enlarged to the scale of real jobs
        scale = log_uniform(rng, 0.9, 2.2) * min(1, 500 / side)
    else:
        scale = max(log_uniform(rng, min(0.5, 2 * size / side), 1.3), min(0.8 * size / side, 1.3))
    coarse = subject.alpha[::4, ::4]
    gradient = cv2.morphologyEx(coarse, cv2.MORPH_GRADIENT, None)
    edges = np.argwhere(gradient >= min(0.2, gradient.max()))
    centre = 4 * edges[rng.integers(len(edges))]
    reach = int(0.75 * size / scale) + 24
    top, left = np.maximum(centre - reach, 0).astype(int)
    window = np.s_[top : top + 2 * reach, left : left + 2 * reach]
    y, x = (centre - (top, left)) * min(scale, 1) + rng.normal(0, 12, 2)
    warp = cv2.getRotationMatrix2D((float(x), float(y)), rng.uniform(0, 360), max(scale, 1))
    warp[:, 2] += size / 2 - x, size / 2 - y
    # A real photo has no transparent surround to run into.
    border = cv2.BORDER_CONSTANT if subject.photo is None else cv2.BORDER_REFLECT

    def view(pixels: np.ndarray) -> np.ndarray:
        pixels = resize(pixels, scaled_shape(pixels.shape, min(scale, 1)))
        return cv2.warpAffine(pixels, warp, (size, size), flags=cv2.INTER_CUBIC, borderMode=border)

    alpha = subject.alpha[window]
    premultiplied, alpha = view(subject.colours[window] * alpha[..., None]), view(alpha)
    colours = np.clip(premultiplied / np.maximum(alpha, 1e-3)[..., None], 0, 1)
    photo = None if subject.photo is None else view(subject.photo[window]).clip(0, 1)
    return View(colours, np.clip(1.008 * alpha - 0.004, 0, 1), photo, scale)
