"""Small geometry on boolean regions [H, W]."""

import math

import cv2
import numpy as np

from deeplab_matting.guides.prompts import Corners, Point
from deeplab_matting.imaging.boxes import Box
from deeplab_matting.imaging.trimap import depth_inside


def area(region: np.ndarray) -> int:
    return int(np.count_nonzero(region))


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Intersection over union."""
    return area(first & second) / max(1, area(first | second))


def share(region: np.ndarray, within: np.ndarray) -> float:
    """How much of `region` lies in `within`, 0..1."""
    return area(region & within) / max(1, area(region))


def bounds(region: np.ndarray) -> Corners:
    """The box round `region`, as a prompt's corners. All four are 0 if it is empty."""
    around = Box.around(region)
    return around.corners if around else (0, 0, 0, 0)


def box_overlap(first: Corners, second: Corners) -> float:
    """Intersection over union of two boxes."""
    common = [min(first[k + 2], second[k + 2]) - max(first[k], second[k]) for k in range(2)]
    both = math.prod(max(0, side) for side in common)
    either = sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in (first, second)) - both
    return both / max(either, 1e-9)


def pieces(region: np.ndarray, most: int, least_area: float = 1) -> list[np.ndarray]:
    """The `most` largest connected pieces, largest first."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(region.view(np.uint8))
    areas = statistics[1:, cv2.CC_STAT_AREA]
    return [labels == 1 + k for k in np.argsort(-areas)[:most] if areas[k] >= least_area]


def touching(region: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The connected pieces of `region` that hold any of `seeds`."""
    count, labels = cv2.connectedComponents(region.view(np.uint8))
    chosen = np.zeros(count, bool)
    chosen[labels[seeds & region]] = True
    return chosen.take(labels)


def grown(region: np.ndarray, radius: int) -> np.ndarray:
    """Dilated by a disc of `radius`."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    return cv2.dilate(region.view(np.uint8), disc).view(bool)


def thick_parts(region: np.ndarray, radius: int) -> np.ndarray:
    """What a disc of `radius` can reach without leaving `region`."""
    return grown(~grown(~region, radius), radius)


def deepest_point(region: np.ndarray) -> Point:
    """The centre of the cell that is farthest from both the region's edge and the frame."""
    depth = depth_inside(np.pad(region, 1))[1:-1, 1:-1]
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    return float(x) + 0.5, float(y) + 0.5


def dots(shape: tuple[int, int], points: list[Point], radius: int = 0) -> np.ndarray:
    """A region of discs round `points`; with no `radius`, just the cells that hold them."""
    canvas = np.zeros(shape, np.uint8)
    for x, y in points:
        cv2.circle(canvas, (min(int(x), shape[1] - 1), min(int(y), shape[0] - 1)), radius, 1, -1)
    return canvas.view(bool)


def spread(region: np.ndarray, count: int) -> list[tuple[int, int]]:
    """Rows and columns of `count` cells, evenly along the region's longer axis."""
    cells = np.argwhere(region)
    cells = cells[np.argsort(cells[:, np.ptp(cells, axis=0).argmax()], kind="stable")]
    runs = [run for run in np.array_split(cells, count) if len(run)]
    middles = [run[np.abs(run - run.mean(axis=0)).sum(axis=1).argmin()] for run in runs]
    return [(int(y), int(x)) for y, x in middles]
