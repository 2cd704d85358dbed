"""Cutting out files: one photo, or folders of them."""
