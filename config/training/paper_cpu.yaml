# `emag train paper` in under an hour of one CPU core.
freeze: true
side: 128
epochs: 3
batch_size: 32
