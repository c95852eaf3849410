# `emag train i3d` for one CPU core.
backbone: resnet18
inflate_from: 4
freeze: true
side: 128
steps: 2220
batch_size: 16
learning_rate: 8e-4
