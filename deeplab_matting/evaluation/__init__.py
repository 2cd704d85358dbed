"""Scoring mattes and showing them. It is handed its matters, and needs no TensorFlow."""
