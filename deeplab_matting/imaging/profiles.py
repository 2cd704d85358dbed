"""ICC profiles: converting through them, and making one for a file that states its colours
in another way, so that every output format can carry them.
"""

import io
import struct
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from deeplab_matting.imaging.colours import to_linear

# Chromaticities (x, y) of white, red, green and blue, by their code in ITU-T H.273.
_SRGB = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_PRIMARIES = {
    5: (0.3127, 0.329, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    6: (0.3127, 0.329, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    9: (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    12: (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
_GAMMAS, _PQ, _HLG = {4: 2.2, 5: 2.8, 8: 1.0}, 16, 18  # its transfer codes; the rest show as sRGB
_STORED = np.linspace(0, 1, 1024)
_D50 = np.array([0.9642, 1, 0.8249])
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def colour_space(profile: bytes | None) -> bytes:
    """From its header: b"RGB ", b"GRAY", b"CMYK" or the like. Empty without a profile."""
    return (profile or b"")[16:20]


def convert(image: Image.Image, source: bytes | None, target: bytes | None = None) -> np.ndarray:
    """Uint8 RGB in the `target` profile; None is sRGB. Viewers ignore a broken profile too."""
    try:
        return np.asarray(
            ImageCms.profileToProfile(image, _open(source), _open(target), outputMode="RGB")
        )
    except (OSError, ImageCms.PyCMSError):
        return np.asarray(image.convert("RGB"))


def from_code_points(primaries: int, transfer: int) -> bytes | None:
    """For HEIC's and AVIF's nclx box, and PNG's cICP chunk. None stands for sRGB."""
    if transfer in _GAMMAS:
        light = _STORED ** _GAMMAS[transfer]
    elif transfer == _PQ:  # HDR's diffuse white, 203 of 10,000 nits, becomes white
        root = _STORED ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        light = ratio ** (1 / 0.1593017578125) * 10_000 / 203
    elif transfer == _HLG:  # likewise a signal of 75%
        bright = (np.exp((_STORED - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(_STORED <= 0.5, _STORED**2 / 3, bright) / 0.265
    elif primaries in _PRIMARIES:
        light = to_linear(_STORED)
    else:
        return None
    return _matrix_profile(_PRIMARIES.get(primaries, _SRGB), light)


def from_png_chunks(info: dict[Any, Any]) -> bytes | None:
    """For gAMA and cHRM as Pillow reports them. Many tools write sRGB as a gamma of 1 / 2.2."""
    gamma, points = info.get("gamma") or 1 / 2.2, info.get("chromaticity", _SRGB)
    if len(points) != 8 or min(points[1::2]) <= 0:
        points = _SRGB
    usual_gamma = abs(gamma - 1 / 2.2) < 0.01
    if "srgb" in info or (usual_gamma and np.allclose(points, _SRGB, atol=0.002)):
        return None
    return _matrix_profile(points, _STORED ** (1 / gamma))


def _open(profile: bytes | None) -> Any:
    if profile:
        return ImageCms.ImageCmsProfile(io.BytesIO(profile))
    return ImageCms.createProfile("sRGB")


def _matrix_profile(points: tuple[float, ...], light: np.ndarray) -> bytes:
    """A version 2 display profile, whose tone curve takes `_STORED` to `light`."""
    x, y = np.reshape(points, (4, 2)).T
    xyz = np.array([x, y, 1 - x - y]) / y
    white, primaries = xyz[:, 0], xyz[:, 1:]
    gains = (_BRADFORD @ _D50) / (_BRADFORD @ white)
    to_d50 = np.linalg.solve(_BRADFORD, gains[:, None] * _BRADFORD)
    colorants = to_d50 @ (primaries * np.linalg.solve(primaries, white))

    def fixed(values: np.ndarray) -> bytes:
        return np.round(values * 2**16).astype(">i4").tobytes()

    curve = np.round(65535 * np.minimum(light, 1)).astype(">u2").tobytes()
    tags = {
        b"desc": struct.pack(">4s4xI12s80x", b"desc", 12, b"As recorded"),
        b"cprt": struct.pack(">4s4x16s", b"text", b"No copyright"),
        b"wtpt": b"XYZ \0\0\0\0" + fixed(_D50),
    }
    for channel, colorant in zip((b"r", b"g", b"b"), colorants.T, strict=True):
        tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + fixed(colorant)
        tags[channel + b"TRC"] = struct.pack(">4s4xI", b"curv", len(light)) + curve
    table, end = b"", 132 + 12 * len(tags)
    for tag, content in tags.items():
        table += struct.pack(">4sII", tag, end, len(content))
        end += len(content)
    header = struct.pack(
        ">I4xI12s12x4s28x12s48xI", end, 2 << 24, b"mntrRGB XYZ ", b"acsp", fixed(_D50), len(tags)
    )
    return header + table + b"".join(tags.values())
