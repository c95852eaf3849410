# `emag train seq2seq` for a few hours of footage, on which more epochs overfit.
epochs: 2
learning_rate: 3e-3
