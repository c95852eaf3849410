# `emag train i3d` in under an hour of one CPU core.
backbone: resnet18
inflate_from: 4
freeze: true
side: 128
epochs: 1
batch_size: 16
