"""Training and scoring forecasters."""
