# `emag train seq2seq` in under an hour of one CPU core.
learning_rate: 1e-3
