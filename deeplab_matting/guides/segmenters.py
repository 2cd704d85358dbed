"""Running SAM and our subject head, and remembering what they have already worked out."""

import collections
import dataclasses
import functools
import hashlib
import math
import threading
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from deeplab_matting.guides.prompts import Corners, Point
from deeplab_matting.imaging.colours import composite
from deeplab_matting.imaging.photo import Photo, quantize, to_float, to_uint8
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.view_layout import DINO_SIDE, HEAD_SIDE
from deeplab_matting.runtime.litert import LiteRtModel
from deeplab_matting.runtime.manifest import read_manifest
from deeplab_matting.runtime.segmenters import (
    PARTS,
    SAM_POINTS,
    SAM_SIDE,
    load_parts,
)

Window = tuple[int, int, int, int]  # x0, y0, x1, y1 in the photo

_GRID_PIXELS = 384**2
_KEPT_VIEWS, _KEPT_ANSWERS = 6, 32  # at most 25 MB a view
_KEEP, _TOP_LEFT, _BOTTOM_RIGHT = 1, 2, 3


@dataclasses.dataclass(frozen=True)
class Candidate:
    """One reading of a prompt."""

    logits: np.ndarray  # float32, on a view's grid; positive inside
    score: float  # its expected IoU with the thing that it outlines

    @functools.cached_property
    def region(self) -> np.ndarray:
        """Boolean: the cells inside it."""
        return self.logits > 0


def grid_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """The size at which masks are compared and combined, whatever the photo's."""
    return scaled_shape(shape, math.sqrt(_GRID_PIXELS / (shape[0] * shape[1])))


class Segmenters:
    """The loaded models, and the views that were used last. Callable from any thread."""

    def __init__(self, folder: Path, head: Path, threads: int) -> None:
        self._models = {"head": LiteRtModel(read_manifest(head), threads)}
        self._models |= load_parts(folder, PARTS, threads)
        self._locks = {name: threading.Lock() for name in (*self._models, "views")}
        self._views: collections.OrderedDict[object, View] = collections.OrderedDict()

    def run(self, name: str, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Run "head", or one of PARTS, on batches of one."""
        # One call has every core already, and a second interpreter would only take memory.
        with self._locks[name]:
            return self._models[name](**inputs)

    def view(self, photo: Photo, window: Window | None = None) -> "View":
        """Of the whole photo by default. The same pixels in the same place give the same view."""
        x0, y0, x1, y1 = window = window or (0, 0, *photo.shape[::-1])
        layers = [
            np.ascontiguousarray(layer[y0:y1, x0:x1])
            for layer in (photo.rgb, photo.opacity)
            if layer is not None
        ]
        key = window, *(hashlib.sha256(layer.data).digest() for layer in layers)
        with self._locks["views"]:
            view = self._views.pop(key, None) or View(self, window, _square(*layers))
            self._views[key] = view
            if len(self._views) > _KEPT_VIEWS:
                self._views.popitem(last=False)
        return view


class View:
    """A window of a photo as the models see it. Each encodes it once, when first asked.

    Points, boxes and results are on its grid, of `shape`, where the first cell spans 0..1.
    """

    def __init__(self, segmenters: Segmenters, window: Window, square: np.ndarray) -> None:
        self.window, self._square, self._run = window, square, segmenters.run
        self.shape = grid_shape((window[3] - window[1], window[2] - window[0]))
        self._lock = threading.Lock()
        self._encoding: dict[str, np.ndarray] = {}
        self._saliency: np.ndarray | None = None
        self._answers: dict[object, dict[str, np.ndarray]] = {}

    def to_grid(self, x: float, y: float) -> Point:
        """From the photo's coordinates."""
        x0, y0, x1, y1 = self.window
        return (x - x0) * self.shape[1] / (x1 - x0), (y - y0) * self.shape[0] / (y1 - y0)

    def saliency(self) -> np.ndarray:
        """Our head's logits that each cell belongs to the photo's subject."""
        with self._lock:
            if self._saliency is None:
                small = resize(self._square, (DINO_SIDE, DINO_SIDE))
                features = self._run("dino", rgb=small[None])
                thumbnail = resize(small, (HEAD_SIDE, HEAD_SIDE))[None]
                logits = self._run("head", **features, thumbnail=thumbnail)["logits"]
                self._saliency = self._on_grid(logits[0, ..., 0])
            return self._saliency

    def candidates(
        self, points: Sequence[Point] = (), box: Corners | None = None
    ) -> list[Candidate]:
        """SAM's four readings of a thing that holds `points` and fills `box`. The first is its
        single best guess; the second tends to be the whole, and the others parts.
        """
        key = tuple(points), box
        with self._lock:
            answer = self._answers.pop(key, None) or self._decode(points, box)
            self._answers[key] = answer
            if len(self._answers) > _KEPT_ANSWERS:
                del self._answers[next(iter(self._answers))]
        return [
            Candidate(self._on_grid(_reach_frame(logits)), float(score))
            for logits, score in zip(answer["masks"], answer["scores"], strict=True)
        ]

    def _decode(self, points: Sequence[Point], box: Corners | None) -> dict[str, np.ndarray]:
        self._encoding = self._encoding or self._run("sam_encoder", rgb=self._square[None])
        marks = [(point, _KEEP) for point in points]
        if box:
            marks += [(box[:2], _TOP_LEFT), (box[2:], _BOTTOM_RIGHT)]
        places, kinds = np.zeros((SAM_POINTS, 2), np.float32), np.zeros((SAM_POINTS, 4), np.float32)
        for row, (point, kind) in enumerate(marks):
            places[row], kinds[row, kind] = np.divide(point, self.shape[::-1]), 1
        return self._run(
            "sam_decoder",
            **self._encoding,
            points=places,
            kinds=kinds,
            mask=np.zeros((SAM_SIDE // 4,) * 2, np.float32),
            has_mask=np.zeros(1, np.float32),
        )

    def _on_grid(self, logits: np.ndarray) -> np.ndarray:
        return cv2.resize(logits, self.shape[::-1], interpolation=cv2.INTER_LINEAR)


def _square(rgb: np.ndarray, opacity: np.ndarray | None = None) -> np.ndarray:
    """Uint8. What is transparent shows white, not whatever colours the file hides there."""
    square = resize(rgb, (SAM_SIDE, SAM_SIDE))
    if opacity is None:
        return to_uint8(square)
    alpha = to_float(resize(opacity, square.shape))
    return quantize(composite(to_float(square), alpha, np.ones(3, np.float32)))


def _reach_frame(logits: np.ndarray) -> np.ndarray:
    """SAM often stops a cell or two short of the frame that cuts its object."""
    inner = cv2.copyMakeBorder(logits[2:-2, 2:-2], 2, 2, 2, 2, cv2.BORDER_REPLICATE)
    # Where it is sure that the gap is there, it is.
    return np.where(logits > -4, np.maximum(logits, inner), logits)
