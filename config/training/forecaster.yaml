# The shipped forecaster. The inputs that it leaves out cost time, and only help it to memorise.
without: [objects, appearance, scene_flow]
steps: 4000
box_noise: 0.04
area_weight: 0.04
