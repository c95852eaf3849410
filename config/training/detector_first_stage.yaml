# The cheaper first half of the detector's training. The second half uses detector_second_stage.yaml.
steps: 4000
learning_rate: 2e-3
side: 224
freeze_stem: true
smallest_zoom: 0.8
grey_share: 0.17
object_weight: 1
