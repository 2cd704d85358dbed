"""The HTTP service, and its page for correcting a cut-out."""
