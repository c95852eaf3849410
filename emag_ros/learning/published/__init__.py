"""EMAG as published, and the learned baselines of its paper."""
