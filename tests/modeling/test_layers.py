import keras
import pytest

from deeplab_matting.modeling.layers import Block


def test_variables_that_share_a_name_cannot_drop_out_of_a_checkpoint():
    block = Block()
    block.stock = [keras.layers.Dense(2), keras.layers.Dense(2)]
    for layer in block.stock:
        layer.build((1, 2))
    with pytest.raises(ValueError, match="Several variables are named kernel"):
        block.named_variables()
