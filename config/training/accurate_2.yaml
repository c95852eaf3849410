# 117,000 more views, with more grey, more pasting and more that have no hand.
steps: 7300
batch_size: 16
learning_rate: 1.2e-3
backbone_rate: 0.04
side: 240
shares: [3, 1]
pasted_share: 0.2
empty_share: 0.06
smallest_zoom: 0.7
grey_share: 0.3
rendered_share: 0.02
object_weight: 1
bfloat16: true
hand_threshold: 0.42
