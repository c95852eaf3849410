"""The one training loop, with its recipes and checkpoints."""
