"""What the subject head sees of a picture, in its records and when it runs."""

DINO_SIDE, DINO_GRID = 336, 24  # the picture is squashed to this square, of this many patches
DINO_LAYERS = (6, 9, 12)  # counted from 1; their tokens lie side by side in the features
DINO_CHANNELS = 384 * len(DINO_LAYERS)
FEATURE_SHAPE = (1 + DINO_GRID**2, DINO_CHANNELS)  # int8, with the class token first
HEAD_SIDE = 4 * DINO_GRID  # of the thumbnail, and of the head's answer
