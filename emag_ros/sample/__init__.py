"""A rendered head-camera sample, with the true hand positions, depth and camera motion."""

from emag_ros.sample.cell import Cell
from emag_ros.sample.episodes import Episode
from emag_ros.sample.scene import SampleFrame, Scene

__all__ = ["Cell", "Episode", "SampleFrame", "Scene"]
