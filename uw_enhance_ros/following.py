"""A subscription whose QoS follows its publishers'.

A reliable subscriber hears nothing from a best-effort camera, and a best-effort one loses large
frames that a reliable camera would have sent again.
"""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

RELIABILITIES = ("auto", "reliable", "best_effort")


class FollowingSubscription:
    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        callback: Callable[[Any], None],
        depth: int,
        wants_latched: bool = False,
    ) -> None:
        self._node, self._wants_latched = node, wants_latched
        self._subscribe = lambda qos: node.create_subscription(message_type, topic, callback, qos)
        self.qos = QoSProfile(depth=depth)
        self._subscription = self._subscribe(self.qos)
        self.topic: str = self._subscription.topic_name
        self.offers: list[QoSProfile] = []

    def follow(self, reliability: str = "auto") -> None:
        """Subscribe again if the publishers need it. Polled, as Humble has no matched events."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        self.offers = [publisher.qos_profile for publisher in publishers]
        if not self.offers and reliability == "auto":
            return
        reliable = reliability == "reliable" or (
            reliability == "auto"
            and all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in self.offers)
        )
        latched = self._wants_latched and all(
            offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in self.offers
        )
        qos = QoSProfile(
            depth=self.qos.depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if qos != self.qos:
            self._node.destroy_subscription(self._subscription)
            self.qos, self._subscription = qos, self._subscribe(qos)
            self._node.get_logger().info(
                f"now subscribed to {self.topic} as {qos.reliability.name.lower()}, "
                f"{qos.durability.name.lower()}; any QoS warning above no longer applies"
            )
