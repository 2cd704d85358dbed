"""The refiner's input: a photo, its guide and the classical estimates, stacked as uint8.

Exports and scene records say which version they hold. A version never changes once released.
"""

import itertools

Layout = dict[str, int]  # names and channel counts, in order

_FIRST = {
    "image": 3,
    "trimap": 1,
    "sparse": 1,  # the sparse method's alpha
    "codes": 1,  # the same before smoothing
    "closed_form": 1,  # drawn towards the mask, if there is one
    "linear_light": 1,  # `sparse`, had the layers been mixed in linear light
    "between_known": 1,  # where the colour lies between the two `known_` colours
    "code_error": 1,
    "probability": 1,
    "foreground": 3,  # estimated from `sparse`
    "background": 3,
    "known_foreground": 3,  # spread from the known region
    "known_background": 3,
}
_MASK = {  # all 0 without a mask
    "has_mask": 1,
    "mask": 1,
    "mask_depth": 1,  # a half on the mask's outline, rising inward
}
_BAND = {  # distances to the known regions; a band is most often centred on the outline
    "to_foreground": 1,
    "to_background": 1,
}
BAND_REACH = 51  # pixels, at which a distance is 1
# 1 all over if the truth is a drawn mask. Such labels make every edge crisp, and without this the
# network would learn to do so whenever a photo looks real.
_STYLE = {"drawn": 1}
HINTS = {1: _FIRST, 2: _FIRST | _MASK | _BAND | _STYLE}
HINTS_VERSION = max(HINTS)


def channel_count(layout: Layout) -> int:
    return sum(layout.values())


def channel_numbers(layout: Layout) -> dict[str, list[int]]:
    numbers = itertools.count()
    return {name: list(itertools.islice(numbers, width)) for name, width in layout.items()}
