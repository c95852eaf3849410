"""Videos, frame folders and bags, read as frames."""
