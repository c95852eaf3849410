"""Timings by stage, interface and size, with MediaPipe Hands in the same run."""
