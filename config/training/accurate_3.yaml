# 32,000 more views, most of them with gloves and sleeves, at the size at which it runs.
steps: 2000
batch_size: 16
learning_rate: 6e-4
backbone_rate: 0.04
side: 224
shares: [3, 1]
recoloured_share: 0.7
pasted_share: 0.2
empty_share: 0.06
smallest_zoom: 0.7
grey_share: 0.3
rendered_share: 0.02
object_weight: 1
bfloat16: true
hand_threshold: 0.42
seed: 1
