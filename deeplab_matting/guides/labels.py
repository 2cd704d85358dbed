"""Label images, whose values name classes or objects, and what the user says that they mean."""

import contextlib
import dataclasses
import operator
from collections.abc import Iterable, Mapping
from types import ModuleType

import cv2
import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.guides.layers import Layer
from deeplab_matting.imaging.trimap import trimap_from_regions

# Flat areas outside this range are off-black and off-white; inside it they are painted grey.
DARKEST_GREY, LIGHTEST_GREY = 26, 229
_CLASSES = 100  # PASCAL VOC's and COCO's numbers lie below, and the usual greys above
_MOST_LABELS, _MOST_LISTED = 1000, 12


@dataclasses.dataclass(frozen=True)
class Labels:
    """The values to keep and to decide; the rest is removed."""

    keep: tuple[int, ...] = ()
    unknown: tuple[int, ...] = ()

    def trimap(self, layer: Layer) -> np.ndarray:
        """Uint8 [H, W] of 0, 128 and 255. Refuses a layer that holds none of the named values."""
        keep, unknown = (np.isin(layer.values, named) for named in (self.keep, self.unknown))
        if not (keep.any() or unknown.any()) and layer.values.any():
            raise InputError(
                f"{layer.name} holds {_listed(layer)}, and none is named; correct --labels."
            )
        return trimap_from_regions(keep, ~(keep | unknown))

    def meant_for(self, layer: Layer) -> "Labels | None":
        """In a data set, label images lie beside plain trimaps and true alphas."""
        if layer.picture.opacity is not None:
            return None
        if layer.is_coloured or holds_class_numbers(layer.grey):
            return self
        named = np.isin(self.keep + self.unknown, layer.levels)
        fits = named.all() or (named.any() and layer.grey.max() <= LIGHTEST_GREY)
        return self if fits and is_stepped(layer.values) else None


LabelsLike = Labels | str | Mapping[str, int | str | Iterable[int | str]]


def parse_labels(given: LabelsLike | None) -> Labels | None:
    """From text such as `keep:1,2,5-9,unknown:#ff0000`, or `{"keep": [1, 2], "unknown": 3}`."""
    if given is None or isinstance(given, Labels):
        return given
    named: dict[str, set[int]] = {"keep": set(), "unknown": set(), "remove": set()}
    with contextlib.suppress(KeyError, ValueError, TypeError, AttributeError):
        if isinstance(given, str):
            meaning = ""
            for item in given.lower().split(","):
                word, _, value = item.rpartition(":")
                meaning = word.strip() or meaning
                named[meaning].update(_numbers(value))
        else:
            for meaning, values in given.items():
                for one in (
                    values
                    if isinstance(values, list | tuple | set | range)
                    else np.ravel(np.array(values))
                ):
                    named[meaning].update(_numbers(one))
        distinct = len(set[int]().union(*named.values())) == sum(map(len, named.values()))
        if distinct and (named["keep"] or named["unknown"]):
            return Labels(tuple(sorted(named["keep"])), tuple(sorted(named["unknown"])))
    raise InputError(
        f"Cannot follow the labels {given!r}; give each value one meaning, as in keep:1,unknown:3."
    )


def _numbers(value: object) -> Iterable[int]:
    if not isinstance(value, str):
        return [operator.index(value)]  # type: ignore[arg-type]
    text = value.strip()
    if text.startswith("#") and len(text) == 7:
        return [int(text[1:], 16)]
    if "-" not in text[1:]:
        return [int(text)]
    first, last = map(int, text.split("-"))
    if not first <= last < 2**16:
        raise ValueError(text)
    return range(first, last + 1)


def unexplained(layer: Layer) -> InputError:
    """The refusal of a label image, with the meaning that its values have where they are common."""
    levels = layer.levels.tolist()
    if levels == [1, 2, 3]:
        example = "keep:1,unknown:3 (Oxford-IIIT Pet)"
    elif levels[-2:] == [2, 3]:
        example = "keep:1,3 (GrabCut)"
    elif levels[-1] == 255 and len(levels) > 2:
        example = f"keep:{layer.spell(levels[1])},unknown:{layer.spell(255)}"
    else:
        example = f"keep:{layer.spell(levels[-1])}"
    return InputError(
        f"{layer.name} holds {_listed(layer)}, not black, grey and white; "
        f"say what they mean, as in --labels={example}."
    )


def _listed(layer: Layer) -> str:
    words = [layer.spell(level) for level in layer.levels[:_MOST_LISTED]]
    if len(layer.levels) > _MOST_LISTED:
        words.append(f"{len(layer.levels) - _MOST_LISTED} more")
    listed = " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
    if words[0].startswith("#"):
        return f"{'two colours, ' if len(words) == 2 else 'the colours '}{listed}"
    return f"the label{'s' * (len(words) > 1)} {listed}"


def holds_class_numbers(grey: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """Whether uint8 [H, W] is plainly not painted in black, grey and white.

    Either all of it is nearly black, or it follows PASCAL VOC: 0, class numbers, and 255 for a
    border that parts them. `xp` is NumPy or a look-alike: exported graphs run this too.
    """
    top, black, white = xp.max(grey), grey == 0, grey == 255
    numbered = (grey > 0) & (grey < _CLASSES)
    all_dark = (top > 1) & (top < DARKEST_GREY)
    if xp is np and not (black | numbered | white).all():  # the usual case, and quick
        return all_dark

    def contacts(region: np.ndarray) -> np.ndarray:
        across = (region[:, 1:] & black[:, :-1]) | (region[:, :-1] & black[:, 1:])
        down = (region[1:] & black[:-1]) | (region[:-1] & black[1:])
        return xp.count_nonzero(across) + xp.count_nonzero(down)

    no_grey = xp.all(white | (grey < DARKEST_GREY))
    bordered = 10 * contacts(numbered) < contacts(white)
    voc = xp.all(black | numbered | white) & xp.any(numbered & is_flat(grey, xp))
    return all_dark | (voc & xp.any(black) & xp.any(white) & (no_grey | bordered))


def is_flat(values: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """Where a value fills a 3 x 3 square, which JPEG noise and anti-aliased edges do not."""
    padded = xp.pad(values, [(1, 1), (1, 1)], mode="constant")
    level = (padded[:, :-2] == padded[:, 1:-1]) & (padded[:, 2:] == padded[:, 1:-1])
    plumb = (padded[:-2, 1:-1] == values) & (padded[2:, 1:-1] == values)
    return level[:-2] & level[1:-1] & level[2:] & plumb


def is_stepped(values: np.ndarray) -> bool:
    """Whether [H, W] is flat regions that meet in steps, as a label image is, with no blending."""
    step = 1 + max(values.shape) // 256
    if len(np.unique(values[::step, ::step])) > _MOST_LABELS:  # a photo, told quickly
        return False
    marked = values != 0
    levels, counts = np.unique(values[marked], return_counts=True)
    solid, flat_counts = np.unique(values[marked & is_flat(values)], return_counts=True)
    of_solid = counts[np.searchsorted(levels, solid)]
    if of_solid[flat_counts > 0.1 * of_solid].sum() < 0.99 * counts.sum():
        return False
    # A slow ramp is flat regions too, but of many levels and with small steps.
    steps = cv2.morphologyEx(values.astype(np.float32), cv2.MORPH_GRADIENT, None)
    return bool(len(levels) <= _MOST_LISTED or steps.max() > levels[-1] / 2)
