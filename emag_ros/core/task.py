"""The forecasting task, as EMAG's paper sets it. Times are in seconds."""

STEP = 0.25
PAPER_LAGS = tuple(STEP * step for step in range(8))  # the past instants that the paper reads
HORIZONS = (0.25, 0.5, 0.75, 1.0)
SIDES = ("left", "right")  # the order of the hands, wherever there are two
