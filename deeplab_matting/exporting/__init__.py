"""Writing a stored model: its graph, its signatures and its self-check."""
