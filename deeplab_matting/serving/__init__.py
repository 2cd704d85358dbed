"""Exports: writing them, and running them."""
