# 96,000 more, after the hard frames have been found again.
steps: 2000
batch_size: 48
learning_rate: 5e-4
freeze_stem: true
shares: [1, 1.2]
recoloured_share: 0.62
pasted_share: 0.35
sleeved_share: 0.3
photo_share: 0.15
empty_share: 0.12
smallest_zoom: 0.6
grey_share: 0.25
rendered_share: 0.05
object_weight: 0.4
bfloat16: true
hand_threshold: 0.42
seed: 5
