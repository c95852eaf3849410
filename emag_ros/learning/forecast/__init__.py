"""The shipped forecaster's network, and its training."""
