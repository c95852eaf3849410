"""Holds forecasters against the truth, and reports on them."""
