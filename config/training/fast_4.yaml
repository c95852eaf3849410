# 38,400 more, each of a new scene, because the network has begun to memorise the repeated ones.
steps: 800
batch_size: 48
learning_rate: 7e-4
freeze_stem: true
shares: [2.5, 1]
recoloured_share: 0.62
pasted_share: 0.35
sleeved_share: 0.3
photo_share: 0.15
empty_share: 0.08
smallest_zoom: 0.6
grey_share: 0.25
rendered_share: 0.015
object_weight: 0.4
bfloat16: true
hand_threshold: 0.42
seed: 3
