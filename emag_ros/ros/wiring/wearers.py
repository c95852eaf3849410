"""Subscribes to each wearer's forecasts."""

import posixpath
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from emag_ros.core.errors import EmagError
from emag_ros.forecasting.forecast import Forecast
from emag_ros.messages.reading import read_forecast
from emag_ros.ros.wiring.base import EmagNode
from emag_ros.ros.wiring.subscriptions import MatchingSubscription, resolve

_TYPE = "emag_ros/msg/HandForecast"


def topic_of(wearer: str, name: str) -> str:
    """A topic in a wearer's namespace. The wearer with no name is in the node's own."""
    return posixpath.join("/", wearer, name) if wearer else name


def follow_wearers(
    node: EmagNode[Any], wearers: Sequence[str], take: Callable[[str, Any, Forecast], None]
) -> None:
    """While the node is active, call back with a wearer, a header and a forecast. It may refuse."""

    def receive(wearer: str, message: Any) -> None:
        try:
            take(wearer, message.header, read_forecast(message))
        except EmagError as error:
            node.diagnostics.refuse("a forecast", error)

    for wearer in wearers or [""]:
        topics = [topic_of(wearer, "hand_forecast")]
        MatchingSubscription(node, topics, [_TYPE], partial(receive, wearer))


def other_forecasts(node: EmagNode[Any], wearers: Sequence[str]) -> list[str]:
    """The topics on which forecasts are published that are not these wearers'."""
    own = {resolve(node, topic_of(wearer, "hand_forecast")) for wearer in wearers or [""]}
    return sorted(
        topic
        for topic, types in node.get_topic_names_and_types()
        if _TYPE in types and topic not in own and node.count_publishers(topic)
    )
