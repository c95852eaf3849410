"""From Observations to a Forecast: history, forecasters and geometry."""
