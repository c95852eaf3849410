"""Videos, frame folders and bags in; results out."""
