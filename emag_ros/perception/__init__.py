"""From a frame to an Observation: detector, hand tracker, optical flow and ego-motion."""
