"""Training, testing, checkpoints and export."""
