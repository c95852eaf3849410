# 200,000 views. The stills get three times the share of the clips' frames, whose labels are poorer.
network: accurate
steps: 12500
batch_size: 16
learning_rate: 1.5e-3
backbone_rate: 0.04
side: 240
shares: [3, 1]
pasted_share: 0.15
smallest_zoom: 0.75
grey_share: 0.2
rendered_share: 0.02
object_weight: 1
checkpoint_every: 1250
bfloat16: true
