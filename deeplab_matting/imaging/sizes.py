"""How large an image file is once decoded, from its header alone."""

import math
from typing import IO

import numpy as np
from PIL import Image

from deeplab_matting.imaging.decoding import MAX_PIXELS, NUMPY_MARK, TIFF_MARKS, open_in_pillow
from deeplab_matting.imaging.sources import FileLike, opened


def count_pixels(source: FileLike) -> int:
    """0 if the header cannot be read: `decode` then stops at the same place, and says why."""
    try:
        with opened(source, "") as file:
            return _count(file)
    except Image.DecompressionBombError:
        return 2 * MAX_PIXELS  # at least
    except Exception:
        return 0


def _count(file: IO[bytes]) -> int:
    mark = file.read(4)
    file.seek(0)
    if mark in TIFF_MARKS:
        import pyvips

        tiff = pyvips.Image.tiffload_buffer(file.read(), access="sequential")
        # Every channel is decoded, and a TIFF may have hundreds.
        return tiff.width * tiff.height * max(1, tiff.bands // 4)
    if mark == NUMPY_MARK:
        np.lib.format.read_magic(file)
        shape = np.lib.format.read_array_header_1_0(file)[0]
        return math.prod(shape[:-1] if len(shape) > 2 and shape[-1] <= 4 else shape)
    with open_in_pillow(file) as image:
        return image.width * image.height
