# An observation for forecast models that read pictures. It is sent only while someone subscribes.
EgoObservation observation
sensor_msgs/Image picture  # bgr8, twice the thumbnail's size; it covers the whole source image too
