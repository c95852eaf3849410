"""Data sets, networks, training, evaluation and export. The only place that imports torch."""
