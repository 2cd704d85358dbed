"""From whichever guide the user gave to a `Guide`."""

from deeplab_matting.errors import InputError
from deeplab_matting.guides.bands import guide_from_mask
from deeplab_matting.guides.guide import Guide
from deeplab_matting.guides.labels import LabelsLike, parse_labels
from deeplab_matting.guides.masks import read_mask
from deeplab_matting.guides.scribbles import read_scribbles, trimap_from_scribbles
from deeplab_matting.guides.trimaps import read_trimap
from deeplab_matting.imaging.photo import ImageLike, Photo
from deeplab_matting.imaging.sources import name_of


def read_guide(
    photo: Photo,
    trimap: ImageLike | None = None,
    mask: ImageLike | None = None,
    scribbles: ImageLike | None = None,
    band: float | None = None,
    labels: LabelsLike | None = None,
) -> Guide:
    """Give one of `trimap`, `mask` and `scribbles`. `band` overrides a mask's unknown width."""
    if sum(guide is not None for guide in (trimap, mask, scribbles)) != 1:
        raise InputError("Give exactly one of a trimap, a mask and scribbles.")
    if mask is not None:
        marks = read_mask(mask, photo, parse_labels(labels))
        guide = guide_from_mask(marks, photo.shape, band)
        if marks.any() and not guide.trimap.any():
            raise InputError(f"{name_of(mask, 'mask')} marks less than a pixel; mark the subject.")
        return guide
    if band is not None:
        raise InputError("A band applies to a mask only; leave it out.")
    if scribbles is not None:
        if labels is not None:
            raise InputError("Labels apply to a trimap or a mask only; leave them out.")
        return Guide(trimap_from_scribbles(photo.rgb, read_scribbles(scribbles, photo)))
    assert trimap is not None
    return Guide(read_trimap(trimap, photo, parse_labels(labels)))
