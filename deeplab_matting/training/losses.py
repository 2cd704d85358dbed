"""The losses of Hou & Liu's section 3.1, and Deep Image Matting's. On `keras.ops` alone.

Tensors are float32 [N, H, W, channels] in 0..1. Each loss is a mean over samples of a
per-sample value, so splitting a batch among replicas changes nothing.
"""

import dataclasses
from collections.abc import Callable

import numpy as np
from keras import ops

from deeplab_matting.modeling.layers import Block, Tensor

Features = Callable[[Tensor], list[Tensor]]

_PYRAMID_LEVELS = 5
_USUAL_ERROR = 0.05


@dataclasses.dataclass
class LossWeights:
    """A weight of 0 switches a loss off. The paper gives no weights; ours are a choice."""

    laplacian: float = 1.0  # equation 2
    laplacian_level_means: bool = False
    alpha_feature: float = 0.0  # equation 3
    colour_feature: float = 0.0  # equation 4
    colour_l1: float = 0.0  # equation 5
    deep_matting: float = 0.0
    alpha_l1: float = 0.0
    visible_colour: float = 0.0
    mask_entropy: float = 0.0  # for the subject head, as is the next
    mask_overlap: float = 0.0
    weight_decay: float = 4e-5
    pin_known: bool = False  # overwrite known pixels first, as inference does
    tempering: float = 0.0  # 0 to 1: how far a sample's weight falls as its alpha's error grows
    vgg_weights: str = "timm/vgg16.tv_in1k"  # a Hugging Face name, or a .safetensors file


def matting_losses(
    truth: dict[str, Tensor], outputs: dict[str, Tensor], weights: LossWeights, vgg: Features | None
) -> dict[str, Tensor]:
    """Every loss that is switched on, weighted."""
    losses = _losses(truth, outputs, weights, vgg)
    if "stored_alpha" not in outputs:
        return losses
    # A refiner's two alphas count half each.
    truth, outputs = (x | {"alpha": x["stored_alpha"]} for x in (truth, outputs))
    others = _losses(truth, outputs, weights, vgg)
    return {name: (loss + others[name]) / 2 for name, loss in losses.items()}


def _losses(
    truth: dict[str, Tensor], outputs: dict[str, Tensor], weights: LossWeights, vgg: Features | None
) -> dict[str, Tensor]:
    true_alpha, true_colours = truth["alpha"], truth["foreground"]
    unknown = unknown_region(truth["trimap"])
    alpha, colours = outputs["alpha"], outputs.get("foreground")
    # An unbounded output is clipped at inference, so going past a true 0 or 1 is no error.
    alpha = ops.where(true_alpha <= 0, ops.relu(alpha), alpha)
    alpha = ops.where(true_alpha >= 1, ops.minimum(alpha, 1), alpha)
    if weights.pin_known:
        alpha = unknown * alpha + (1 - unknown) * true_alpha
    if "certainty" in truth:
        alpha = true_alpha + truth["certainty"] * (alpha - true_alpha)
    if weights.tempering:
        alpha = true_alpha + _ease(alpha - true_alpha, unknown) ** weights.tempering * (
            alpha - true_alpha
        )
    target = vgg(true_alpha * true_colours) if vgg else []
    terms: dict[str, Callable[[], Tensor]] = {
        "laplacian": lambda: laplacian_loss(true_alpha, alpha, weights.laplacian_level_means),
        "colour_l1": lambda: colour_l1_loss(true_alpha, true_colours, colours),
        "deep_matting": lambda: deep_matting_loss(
            true_alpha, alpha, true_colours, truth["background"], unknown
        ),
        "alpha_l1": lambda: ops.mean(unknown * ops.abs(alpha - true_alpha)),
        "visible_colour": lambda: ops.mean(unknown * true_alpha * ops.abs(colours - true_colours)),
        "mask_entropy": lambda: ops.mean(
            ops.binary_crossentropy(true_alpha, outputs["logits"], from_logits=True)
        ),
        "mask_overlap": lambda: overlap_loss(true_alpha, outputs["alpha"]),
    }
    if vgg:
        terms["alpha_feature"] = lambda: feature_loss(target, vgg(alpha * true_colours))
        terms["colour_feature"] = lambda: feature_loss(target, vgg(true_alpha * colours))
    chosen = {name: getattr(weights, name) for name in terms}
    return {name: weight * terms[name]() for name, weight in chosen.items() if weight}


def _ease(error: Tensor, unknown: Tensor) -> Tensor:
    """[N, 1, 1, 1]: 1 for a sample of the usual error, and more for an easier one.

    Random scenes are often hopeless, and would drown out the ones that are like real photos.
    """
    total, area = (
        ops.mean(x, axis=(1, 2, 3), keepdims=True) for x in (unknown * ops.abs(error), unknown)
    )
    return ops.stop_gradient(_USUAL_ERROR / (total / (area + 1e-6) + _USUAL_ERROR / 4))


def unknown_region(trimap: Tensor) -> Tensor:
    """1 where a 0..1 `trimap` is grey, and 0 elsewhere."""
    return ops.cast(ops.abs(trimap - 0.5) < 0.25, "float32")


def laplacian_loss(truth: Tensor, alpha: Tensor, level_means: bool = False) -> Tensor:
    """Equation 2: the sum over levels i of 2^(i-1) times the L1 norm, per full-size pixel.

    The fifth level is the low-pass residual; without it a constant offset would cost nothing.
    `level_means` divides each level by its own size, which stresses the coarse ones far more.
    """
    current = (alpha - truth)[..., 0]  # the pyramid is linear
    pixels, loss = current.shape[1] * current.shape[2], 0.0
    for level in range(_PYRAMID_LEVELS):
        band = current
        if level < _PYRAMID_LEVELS - 1:
            rows, columns = _blur_matrix(band.shape[1]), _blur_matrix(band.shape[2])
            current = _apply(rows[::2], band, columns[::2])
            band = band - _apply(2 * rows[:, ::2], current, 2 * columns[:, ::2])
        share = 1 if level_means else band.shape[1] * band.shape[2] / pixels
        loss += 2**level * share * ops.mean(ops.abs(band))
    return loss


def feature_loss(target: list[Tensor], features: list[Tensor]) -> Tensor:
    """Equations 3 and 4, with a mean in each layer."""
    return sum(ops.mean(ops.square(a - b)) for a, b in zip(target, features, strict=True))


def colour_l1_loss(true_alpha: Tensor, true_colours: Tensor, colours: Tensor) -> Tensor:
    """Equation 5, per pixel and channel."""
    return ops.mean(ops.cast(true_alpha > 0, "float32") * ops.abs(colours - true_colours))


def deep_matting_loss(
    true_alpha: Tensor, alpha: Tensor, foreground: Tensor, background: Tensor, unknown: Tensor
) -> Tensor:
    """Xu et al. 2017: half alpha error and half compositing error, over the unknown region."""

    def charbonnier(difference: Tensor) -> Tensor:
        return ops.mean(ops.sqrt(ops.square(difference) + 1e-12), axis=-1, keepdims=True)

    error = alpha - true_alpha
    per_pixel = 0.5 * charbonnier(error) + 0.5 * charbonnier(error * (foreground - background))
    area = ops.maximum(ops.sum(unknown, axis=(1, 2, 3)), 1)
    return ops.mean(ops.sum(unknown * per_pixel, axis=(1, 2, 3)) / area)


def overlap_loss(truth: Tensor, mask: Tensor) -> Tensor:
    """One less the soft IoU, so that a small subject counts as much as a large one."""
    both, either = (
        ops.mean(x, axis=(1, 2, 3)) for x in (truth * mask, truth + mask - truth * mask)
    )
    slack = 1e-3  # makes an empty answer to an empty truth a perfect one
    return ops.mean(1 - (both + slack) / (either + slack))


def l2_regularisation(model: Block, weight_decay: float) -> Tensor:
    """As in the authors' graph: on kernels, but not depthwise ones or the context projection."""
    kernels = [
        variable
        for name, variable in model.named_variables().items()
        if name.endswith("/weights") and not name.startswith("comp_proj/")
    ]
    return weight_decay / 2 * sum(ops.sum(ops.square(kernel)) for kernel in kernels)


def _blur_matrix(size: int) -> np.ndarray:
    """Burt and Adelson's five-tap filter with mirrored borders."""
    padded = np.pad(np.eye(size, dtype=np.float32), [(2, 2), (0, 0)], "reflect")
    taps = np.array([1, 4, 6, 4, 1], np.float32) / 16
    return np.sum([tap * padded[k : k + size] for k, tap in enumerate(taps)], axis=0)


def _apply(rows: np.ndarray, images: Tensor, columns: np.ndarray) -> Tensor:
    return ops.matmul(rows[None], ops.matmul(images, columns.T))
