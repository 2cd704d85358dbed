"""Matting without weights: sparse codes, the matting Laplacian, foreground colours."""
