"""The forecasters' networks: EMAG in two presets, and its three learned rivals."""
