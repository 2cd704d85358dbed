"""The networks, on `keras.ops` alone, and the checkpoints that they start from."""
