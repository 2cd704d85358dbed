"""The refiner's input: a photo, its trimap and the classical estimates, stacked as uint8."""

import itertools

# Name and channels, in order. A change here needs new versions of exports and scene records.
HINTS = {
    "image": 3,
    "trimap": 1,
    "sparse": 1,  # the sparse method's alpha
    "codes": 1,  # the same before smoothing
    "closed_form": 1,
    "linear_light": 1,  # `sparse`, had the layers been mixed in linear light
    "between_known": 1,  # where the colour lies between the two `known_` colours
    "code_error": 1,
    "probability": 1,
    "foreground": 3,  # estimated from `sparse`
    "background": 3,
    "known_foreground": 3,  # spread from the known region
    "known_background": 3,
}
HINT_CHANNELS = sum(HINTS.values())


def channel_numbers(layout: dict[str, int] = HINTS) -> dict[str, list[int]]:
    numbers = itertools.count()
    return {name: list(itertools.islice(numbers, width)) for name, width in layout.items()}
