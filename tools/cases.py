"""Changed copies of a benchmark's photos, which several benchmarks score."""

import dataclasses

import cv2

from deeplab_matting.evaluation.datasets import Case
from deeplab_matting.imaging.photo import read_photo


def resaved_as_jpeg(case: Case) -> Case:
    data = cv2.imencode(".jpg", case.photo.rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    return dataclasses.replace(case, photo=read_photo(cv2.imdecode(data, 1)[..., ::-1]))
