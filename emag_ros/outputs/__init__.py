"""Forecasts as files, markers and pictures."""
