"""Forecasts of where a camera wearer's hands will be over the next second."""

import pkgutil

# The generated `emag_ros.msg` is installed apart, and a checkout would hide it.
__path__ = pkgutil.extend_path(__path__, __name__)
