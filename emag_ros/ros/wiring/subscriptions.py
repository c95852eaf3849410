"""Subscriptions that take their type and reliability from whoever publishes.

A reliable subscriber never connects to a best-effort camera, and a best-effort one loses most large
images from a reliable camera, so no fixed choice works.
"""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

from emag_ros.core.errors import EmagError
from emag_ros.recordings.images import IMAGE_TYPES
from emag_ros.ros.wiring.base import QUEUE_DEPTH, EmagNode
from emag_ros.ros.wiring.messages import message_class

_SHARED_MEMORY_BYTES = 2**19  # of a Fast DDS sender, by default
_LOOK_PERIOD = 0.1  # seconds


class MatchingSubscription:
    """While the node is active, follows the first of `topics` that has a publisher of `types`.

    With `latched`, it also takes what a transient-local publisher sent before.
    """

    def __init__(
        self,
        node: EmagNode[Any],
        topics: Sequence[str],
        types: Sequence[str],
        callback: Callable[[Any], None],
        depth: int = QUEUE_DEPTH,
        *,
        latched: bool = False,
    ) -> None:
        self._latched, self._durable = latched, False
        self._node, self._types, self._callback, self._depth = node, types, callback, depth
        self._topics = [resolve(node, topic) for topic in topics]
        self._offer: tuple[str, str, Any] | None = None
        self._subscription: Any = None
        node.every(_LOOK_PERIOD, self._look)
        node.while_active.callback(self._unsubscribe)

    def follow(self, topics: Sequence[str], depth: int) -> None:
        """Change to other topics, at once if they have a publisher."""
        self._topics = [resolve(self._node, topic) for topic in topics]
        self._depth = depth
        self._look()

    def may_lose(self, message: Any) -> bool:
        """Whether messages as large as this one are often lost on their way here."""
        return self._offer is not None and is_lossy(self._offer[2], len(message.data))

    def _look(self) -> None:
        offers = ((topic, offer_on(self._node, topic, self._types)) for topic in self._topics)
        offer = next(((topic, *found) for topic, found in offers if found), None)
        if offer is None:  # a camera that has gone may come back
            return
        durable = self._latched and all(
            publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
            for publisher in self._node.get_publishers_info_by_topic(offer[0])
        )
        if (offer, durable) == (self._offer, self._durable):
            return
        self._durable = durable
        self._unsubscribe()
        self._offer = topic, type_name, reliability = offer
        try:
            kind = message_class(type_name)
        except ImportError:
            self._node.get_logger().error(f"{topic} carries {type_name}, which is not installed")
            return
        overrides = self._node.get_parameters_by_prefix(f"qos_overrides.{topic}.subscription")
        # rclpy would declare the first camera's QoS as parameters, and force it on the next.
        options = QoSOverridingOptions.with_default_policies() if overrides else None
        qos = QoSProfile(depth=self._depth, reliability=reliability)
        if durable:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        self._subscription = self._node.create_subscription(
            kind, topic, self._callback, qos, qos_overriding_options=options
        )

    def _unsubscribe(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None


def offer_on(node: Any, topic: str, types: Sequence[str]) -> tuple[str, Any] | None:
    """The type and the reliability that reach all of the topic's publishers, if it has any."""
    publishers = [p for p in node.get_publishers_info_by_topic(topic) if p.topic_type in types]
    if not publishers:
        return None
    reliable = all(p.qos_profile.reliability == ReliabilityPolicy.RELIABLE for p in publishers)
    reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return publishers[-1].topic_type, reliability


def is_lossy(reliability: Any, message_bytes: int) -> bool:
    """Whether such messages are often lost. Only the sender can mend that."""
    return bool(
        reliability == ReliabilityPolicy.BEST_EFFORT and message_bytes > _SHARED_MEMORY_BYTES
    )


def resolve(node: Any, topic: str) -> str:
    """The topic's full name, after remapping."""
    try:
        return str(node.resolve_topic_name(topic))
    except RuntimeError as error:  # rclpy's RCLError has no public name
        raise EmagError(f"{topic!r} is not a valid topic name") from error


def image_topics(node: Any) -> list[str]:
    """The image topics that someone publishes, other than our own."""
    return sorted(
        topic
        for topic, types in node.get_topic_names_and_types()
        if set(types) & set(IMAGE_TYPES)
        and any(p.node_name != "preprocess" for p in node.get_publishers_info_by_topic(topic))
    )
