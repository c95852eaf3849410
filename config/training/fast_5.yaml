# 204,000 more, each of a new scene, with more that are hard or show no hand.
steps: 4250
batch_size: 48
learning_rate: 8e-4
freeze_stem: true
shares: [1.2, 1]
recoloured_share: 0.62
pasted_share: 0.35
sleeved_share: 0.3
photo_share: 0.15
empty_share: 0.12
smallest_zoom: 0.6
grey_share: 0.25
rendered_share: 0.025
object_weight: 0.4
bfloat16: true
hand_threshold: 0.42
seed: 4
