"""The published data sets on which the paper reports, read as clips."""
