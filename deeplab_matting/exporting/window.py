"""The paper's network as one graph function on a window of a photo, with batch norm folded."""

import tensorflow as tf

from deeplab_matting.modeling.context_aware import ContextAwareNetwork, network_inputs
from deeplab_matting.modeling.layers import Mode

Outputs = dict[str, tf.Tensor]

IMAGE = tf.TensorSpec([None, None, None, 3], tf.uint8, "image")
TRIMAP = tf.TensorSpec([None, None, None], tf.uint8, "trimap")


class Window:
    """`weights` holds each convolution's folded kernel and bias, in turn."""

    def __init__(self, network: ContextAwareNetwork) -> None:
        folded = network.folded_weights()
        self._network, self._scopes = network, list(folded)
        # Plain variables, because the graph-mode loader does not find Keras's.
        self.weights = [
            tf.Variable(tf.identity(tensor), trainable=False)
            for kernel_and_bias in folded.values()
            for tensor in kernel_and_bias
        ]
        self.two_alphas = network.options.two_alphas
        encoders = 1 + network.options.context_encoder
        self.pooled_channels = encoders * network.matting_encoder.backbone.channels
        self._inputs = [
            IMAGE,
            TRIMAP,
            tf.TensorSpec([4], tf.int32, "box"),
            tf.TensorSpec([], tf.int32, "canvas"),
            tf.TensorSpec([None, self.pooled_channels], tf.float32, "pooled"),
        ]

    def with_weights(self, precision: str) -> tf.types.experimental.PolymorphicFunction:
        """`compute` on this window's own weights."""

        def run(*inputs: tf.Tensor) -> Outputs:
            weights = [tf.cast(weight.read_value(), precision) for weight in self.weights]
            return self.compute(weights, *inputs)

        return tf.function(run, self._inputs, autograph=False)

    def weightless_graph(self, precision: str) -> bytes:
        """`compute` as a GraphDef, whose inputs `weight_0`, `weight_1`, ... are the weights."""
        weights = [
            tf.TensorSpec(weight.shape, precision, f"weight_{number}")
            for number, weight in enumerate(self.weights)
        ]
        function = tf.function(self.compute, [weights, *self._inputs], autograph=False)
        return function.get_concrete_function().graph.as_graph_def().SerializeToString()

    def compute(
        self,
        weights: list[tf.Tensor],
        image: tf.Tensor,
        trimap: tf.Tensor,
        box: tf.Tensor,
        canvas: tf.Tensor,
        pooled: tf.Tensor,
    ) -> Outputs:
        """Matte `box` (top, left, bottom, right), while the context encoder sees the whole input.

        The box starts at multiples of 16. `canvas`, unless 0, is the side to pad to. `pooled` is
        the encoders' global means, or negative to use this window's, which are returned as `means`.
        """
        pairs = zip(weights[::2], weights[1::2], strict=True)
        network, mode = self._network, Mode(folded=dict(zip(self._scopes, pairs, strict=True)))
        size, corner, shape = tf.shape(trimap)[1:], box[:2], box[2:] - box[:2]

        def padded(sides: tf.Tensor) -> tf.Tensor:
            return tf.maximum((sides + 14) // 16 * 16 + 1, canvas)

        colours = tf.cast(image, tf.float32) / 255
        labels = tf.expand_dims(tf.cast(trimap, tf.float32), -1) / 255
        if self.two_alphas:  # it has never seen a frame, and would fade the subject towards one
            colours, labels = (_continued(x, padded(size)) for x in (colours, labels))
        else:  # the authors pad with mid-grey, marked as background
            extra = padded(size) - size
            padding = [[0, 0], [0, extra[0]], [0, extra[1]], [0, 0]]
            colours, labels = tf.pad(colours, padding, constant_values=0.5), tf.pad(labels, padding)
        inputs = _with_channels(network_inputs(colours, labels, weights[0].dtype.name), 4)

        channels, context, means = network.matting_encoder.backbone.channels, None, []
        if network.options.context_encoder:
            context, mean = network.encode_context(inputs, mode, pooled[:, channels:])
            context, means = _crop(context, corner // 4, (padded(shape) + 3) // 4), [mean]
        inputs = _crop(inputs, corner, padded(shape))
        outputs, mean = network.matte(inputs, context, mode, pooled[:, :channels])
        if "foreground" in outputs:
            foreground = tf.clip_by_value(
                outputs["foreground"][:, : shape[0], : shape[1]], 0.0, 1.0
            )
        else:
            foreground = _crop(colours, corner, shape)
        results = {
            name: outputs[name][:, : shape[0], : shape[1], 0] for name in outputs if "alpha" in name
        } | {"foreground": foreground, "means": tf.concat([mean, *means], axis=1)}
        return {name: tf.identity(tensor, name) for name, tensor in results.items()}


def _with_channels(x: tf.Tensor, channels: int) -> tf.Tensor:
    """LiteRT's converter loses the channel count in a pad or a slice of a computed size."""
    return tf.reshape(x, [*tf.unstack(tf.shape(x)[:3]), channels])


def _continued(x: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """[N, H, W, C] grown to `shape` by repeating its last row and column."""
    for axis in (1, 2):
        x = tf.gather(x, tf.minimum(tf.range(shape[axis - 1]), tf.shape(x)[axis] - 1), axis=axis)
    return x


def _crop(x: tf.Tensor, corner: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    cropped = x[:, corner[0] : corner[0] + shape[0], corner[1] : corner[1] + shape[1]]
    return _with_channels(cropped, x.shape[-1])
