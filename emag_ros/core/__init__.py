"""The records, constants and small tools that every other folder builds on."""
