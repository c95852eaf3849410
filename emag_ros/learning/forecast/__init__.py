"""Training the forecasters."""
