# 84,000 views. The stills get three times the share of the clips' frames, whose labels are poorer.
network: accurate
steps: 5250
batch_size: 16
learning_rate: 1.5e-3
backbone_rate: 0.04
side: 240
shares: [3, 1]
pasted_share: 0.12
smallest_zoom: 0.7
grey_share: 0.15
rendered_share: 0.02
object_weight: 1
bfloat16: true
hand_threshold: 0.4
