"""From recordings to the prepared data that forecasters are trained and scored on."""
