"""A subscription whose topic, type and QoS follow what is published."""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# Its own module was renamed after Humble.
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from rclpy.topic_endpoint_info import TopicEndpointInfo


class Topic(NamedTuple):
    name: str  # before remapping, which ROS would apply again to a resolved name
    type_name: str
    depth: int


@functools.cache
def message_class(type_name: str) -> Any:
    """None if its package is not installed."""
    module, _, name = type_name.replace("/", ".").rpartition(".")
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


def choose_source(
    node: Node, sources: Sequence[Topic]
) -> tuple[Topic | None, list[TopicEndpointInfo], Topic | None]:
    """The first that is published and its publishers, or else one whose package is missing."""
    publishers, unreadable = functools.cache(node.get_publishers_info_by_topic), None
    for source in sources:
        if found := [one for one in publishers(source.name) if one.topic_type == source.type_name]:
            if message_class(source.type_name):
                return source, found, None
            unreadable = unreadable or source
    return None, [], unreadable


def identities(publishers: Sequence[TopicEndpointInfo]) -> frozenset[bytes]:
    return frozenset(bytes(one.endpoint_gid) for one in publishers)


class FollowingSubscription:
    """A reliable subscriber hears nothing from a best-effort camera, and a best-effort one loses
    large frames that a reliable camera would have sent again.
    """

    def __init__(
        self,
        node: Node,
        group: CallbackGroup,
        callback: Callable[[Any], None],
        wants_latched: bool = False,
    ) -> None:
        self._node, self._group, self._callback = node, group, callback
        self._wants_latched = wants_latched
        self._subscription: Subscription | None = None
        self.source: Topic | None = None
        self.qos = QoSProfile(depth=1)
        self.offers: list[QoSProfile] = []  # of the source's publishers
        self.publishers: frozenset[bytes] = frozenset()  # their identities
        self.unreadable: Topic | None = None  # the only source, whose message package is missing
        self.lost = 0  # messages that were sent, and never arrived

    def follow(self, sources: Sequence[Topic], reliability: str = "auto") -> None:
        """Read the first source that is published. Polled, as Humble has no matched events."""
        source, found, self.unreadable = choose_source(self._node, sources)
        source = source or (self.source if self.source and self.source in sources else sources[0])
        self.offers = [one.qos_profile for one in found]
        self.publishers = identities(found)
        qos = self._qos_for(reliability, source.depth)
        if (source, qos) == (self.source, self.qos):
            return
        if self._subscription:
            self._node.get_logger().info(
                f"now subscribed to {self._node.resolve_topic_name(source.name)} "
                f"as {qos.reliability.name.lower()}, {qos.durability.name.lower()}"
            )
        self.stop()
        self.source, self.qos = source, qos
        self._subscription = self._node.create_subscription(
            message_class(source.type_name),
            source.name,
            self._callback,
            qos,
            callback_group=self._group,
            # rclpy's default callback warns of each QoS that we are about to follow.
            event_callbacks=SubscriptionEventCallbacks(
                message_lost=self._on_lost, use_default_callbacks=False
            ),
        )

    @property
    def is_best_effort(self) -> bool:
        return self.qos.reliability == ReliabilityPolicy.BEST_EFFORT

    def stop(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self.source = None

    def _qos_for(self, reliability: str, depth: int) -> QoSProfile:
        if not self.offers and reliability == "auto":
            return QoSProfile(
                depth=depth, reliability=self.qos.reliability, durability=self.qos.durability
            )
        reliable = reliability == "reliable" or (
            reliability == "auto"
            and all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in self.offers)
        )
        latched = self._wants_latched and all(
            offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in self.offers
        )
        return QoSProfile(
            depth=depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )

    def _on_lost(self, event: Any) -> None:
        self.lost += event.total_count_change
