# 230,400 more, like the second stage, some of which show hands on drawn sleeves.
steps: 4800
batch_size: 48
learning_rate: 1.2e-3
freeze_stem: true
distil: true
showings: 4
shares: [2.5, 1]
recoloured_share: 0.62
pasted_share: 0.35
sleeved_share: 0.4
photo_share: 0.15
empty_share: 0.08
smallest_zoom: 0.7
grey_share: 0.25
rendered_share: 0.015
object_weight: 0.4
bfloat16: true
hand_threshold: 0.42
seed: 2
