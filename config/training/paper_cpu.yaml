# `emag train paper` for one CPU core and a few hours of footage, on which more epochs overfit.
freeze: true
side: 128
epochs: 1
batch_size: 32
