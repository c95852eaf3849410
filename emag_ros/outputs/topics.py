"""Each output topic, once. The nodes publish these tables, and an MCAP file records them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from emag_ros.core.observation import Observation
from emag_ros.forecasting.forecast import Forecast
from emag_ros.messages.writing import MessageWriter
from emag_ros.messages.zones import zones_message
from emag_ros.outputs.head_transform import head_transform
from emag_ros.outputs.markers import marker_array, zone_markers
from emag_ros.planning.limit import Limit
from emag_ros.spatial.transforms import TransformTree

Source = TypeVar("Source")


@dataclass(frozen=True)
class Output(Generic[Source]):
    """A topic's type, and how its message is made. `make` gives None when there is none to send."""

    type_name: str
    make: Callable[[Source], Any]
    recorded: bool = True  # in an MCAP file, which leaves out what is bulky


@dataclass(frozen=True)
class Observed:
    """What the preprocess node knows of a frame."""

    messages: MessageWriter
    header: Any
    observation: Observation

    @cached_property
    def message(self) -> Any:
        """The emag_ros/EgoObservation, some of whose fields are topics of their own."""
        return self.messages.observation(self.header, self.observation)


@dataclass(frozen=True)
class Result(Observed):
    """What the forecast node knows of a frame."""

    forecast: Forecast
    transforms: TransformTree = field(default_factory=TransformTree, kw_only=True)


@dataclass(frozen=True)
class Governed:
    """What the speed_scale node knows at an instant."""

    messages: MessageWriter
    stamp: Any
    limit: Limit


OBSERVATION_OUTPUTS: Mapping[str, Output[Observed]] = {
    "observation": Output("emag_ros/EgoObservation", lambda seen: seen.message, recorded=False),
    "pictured_observation": Output(
        "emag_ros/PicturedObservation",
        lambda seen: seen.messages.pictured_observation(seen.message, seen.observation.picture),
        recorded=False,
    ),
    "boxes": Output("emag_ros/Boxes", lambda seen: seen.message.boxes),
    "ego_motion": Output("emag_ros/EgoMotion", lambda seen: seen.message.ego_motion),
    "flow": Output(
        "sensor_msgs/Image",
        lambda seen: None if seen.observation.flow is None else seen.message.flow,
        recorded=False,
    ),
}

FORECAST_OUTPUTS: Mapping[str, Output[Result]] = {
    "hand_forecast": Output(
        "emag_ros/HandForecast", lambda r: r.messages.forecast(r.header, r.forecast)
    ),
    "/tf": Output(
        "tf2_msgs/TFMessage",
        lambda r: head_transform(r.messages, r.header, r.forecast, r.transforms),
    ),
    "markers": Output(
        "visualization_msgs/MarkerArray", lambda r: marker_array(r.messages, r.header, r.forecast)
    ),
}

LIMIT_OUTPUTS: Mapping[str, Output[Governed]] = {
    "speed_scale": Output(
        "std_msgs/Float64", lambda g: g.messages.make("std_msgs/Float64", data=float(g.limit.scale))
    ),
    "zones": Output("emag_ros/Zones", lambda g: zones_message(g.messages, g.stamp, g.limit)),
    "markers": Output(
        "visualization_msgs/MarkerArray", lambda g: zone_markers(g.messages, g.stamp, g.limit)
    ),
}
