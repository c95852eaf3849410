"""Pictures of forecasts: overlays, markers and plots."""
