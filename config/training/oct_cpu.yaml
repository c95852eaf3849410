# `emag train oct` for one CPU core and a few hours of footage, on which more epochs overfit.
side: 128
width: 128
epochs: 1
learning_rate: 1e-3
