# For --from, which would otherwise mean a short and gentle fine-tuning.
steps: 4600
learning_rate: 1.5e-3
seed: 1
