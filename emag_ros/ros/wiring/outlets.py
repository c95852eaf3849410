"""A table of outputs as publishers."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Generic

from emag_ros.outputs.topics import Output, Source
from emag_ros.ros.wiring.base import EmagNode
from emag_ros.ros.wiring.messages import message_class


class Outlets(Generic[Source]):
    """Advertises each output whose message package is installed."""

    def __init__(self, node: EmagNode[Any], outputs: Mapping[str, Output[Source]]) -> None:
        self._outlets = []
        for topic, output in outputs.items():
            with suppress(ImportError):
                publisher = node.advertise(message_class(output.type_name), topic)
                self._outlets.append((publisher, output.make))

    def publish(self, source: Source) -> None:
        """Make and send the messages that someone subscribes to."""
        for publisher, make in self._outlets:
            if publisher.get_subscription_count() and (message := make(source)) is not None:
                publisher.publish(message)
