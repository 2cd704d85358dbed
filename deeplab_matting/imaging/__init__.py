"""Photos, trimaps and mattes, in memory and on disk. No TensorFlow."""
