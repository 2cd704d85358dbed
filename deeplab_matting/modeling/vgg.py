"""The fixed VGG16 features of the perceptual losses (Simonyan & Zisserman 2015)."""

import numpy as np
from keras import ops

from deeplab_matting.modeling.layers import Tensor

# Torchvision's numbers for the convolutions up to conv1_2, conv2_2, conv3_3 and conv4_3.
STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21))
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


class Vgg16:
    """`weights` are named and laid out as in torchvision and timm."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        def layer(number: int) -> tuple[Tensor, Tensor]:
            kernel = weights[f"features.{number}.weight"].transpose(2, 3, 1, 0)
            bias = weights[f"features.{number}.bias"]
            return ops.convert_to_tensor(kernel), ops.convert_to_tensor(bias)

        self._stages = [[layer(number) for number in stage] for stage in STAGES]

    def __call__(self, image: Tensor, dtype: str = "float32") -> list[Tensor]:
        """RGB [N, H, W, 3] in 0..1 gives each stage's output after its ReLU, as float32."""
        x = ops.cast((image - _MEAN) / _DEVIATION, dtype)
        features: list[Tensor] = []
        for stage in self._stages:
            if features:
                x = ops.max_pool(x, 2, 2)
            for kernel, bias in stage:
                x = ops.conv(x, ops.cast(kernel, dtype), padding="same")
                x = ops.relu(ops.add(x, ops.cast(bias, dtype)))
            features.append(ops.cast(x, "float32"))
        return features
