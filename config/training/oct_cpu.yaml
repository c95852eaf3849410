# `emag train oct` in under an hour of one CPU core.
side: 128
width: 128
epochs: 8
learning_rate: 1e-3
