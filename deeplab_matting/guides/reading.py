"""From whichever guide the user gave to a `Guide`."""

from deeplab_matting.errors import InputError
from deeplab_matting.guides.bands import guide_from_mask
from deeplab_matting.guides.guide import Guide
from deeplab_matting.guides.masks import read_mask
from deeplab_matting.guides.scribbles import read_scribbles, trimap_from_scribbles
from deeplab_matting.guides.trimaps import read_trimap
from deeplab_matting.imaging.photo import ImageLike, Photo


def read_guide(
    photo: Photo,
    trimap: ImageLike | None = None,
    mask: ImageLike | None = None,
    scribbles: ImageLike | None = None,
    band: float | None = None,
) -> Guide:
    """Give one of `trimap`, `mask` and `scribbles`. `band` overrides a mask's unknown width."""
    if sum(guide is not None for guide in (trimap, mask, scribbles)) != 1:
        raise InputError("Give exactly one of a trimap, a mask and scribbles.")
    if mask is not None:
        return guide_from_mask(read_mask(mask, photo), photo.shape, band)
    if band is not None:
        raise InputError("A band applies to a mask only; leave it out.")
    if scribbles is not None:
        return Guide(trimap_from_scribbles(photo.rgb, read_scribbles(scribbles, photo)))
    assert trimap is not None
    return Guide(read_trimap(trimap, photo))
