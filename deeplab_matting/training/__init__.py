"""Training jobs: configuration, losses, the step and the run."""
