# 240,000 views, from the stills and the reference's boxes on the clips.
steps: 5000
batch_size: 48
learning_rate: 1.5e-3
freeze_stem: true
shares: [2, 1]
grey_share: 0.2
rendered_share: 0.02
object_weight: 1
bfloat16: true
hand_threshold: 0.42
