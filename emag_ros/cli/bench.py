"""Time the pipeline."""


def add_arguments(parser):
    pass
