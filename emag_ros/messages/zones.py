"""A governor's `Limit` as an emag_ros/Zones message, and back."""

from typing import Any

import numpy as np

from emag_ros.core.clock import seconds
from emag_ros.messages.reading import read_pose
from emag_ros.messages.writing import MessageWriter
from emag_ros.planning.limit import Limit, ZoneState


def zones_message(writer: MessageWriter, stamp: Any, limit: Limit) -> Any:
    """emag_ros/Zones."""
    return writer.make(
        "emag_ros/Zones",
        header=writer.make("std_msgs/Header", stamp=stamp, frame_id=limit.frame),
        speed_scale=float(limit.scale),
        reason=limit.reason,
        zones=[_zone(writer, zone) for zone in limit.zones],
    )


def read_zones(message: Any) -> Limit:
    """Read an emag_ros/Zones."""
    zones = tuple(
        ZoneState(
            name=zone.name,
            mode=zone.mode,
            pose=tuple(read_pose(zone.pose).ravel().tolist()) if zone.has_pose else None,
            size=(zone.size.x, zone.size.y, zone.size.z),
            chance=zone.chance if zone.has_chance else None,
            seconds=seconds(zone.time_to_entry) if zone.has_time_to_entry else None,
            occupied=zone.occupied,
            in_view=zone.in_view,
            within_reach=zone.within_reach,
        )
        for zone in message.zones
    )
    return Limit(message.speed_scale, message.reason, zones, message.header.frame_id)


def _zone(writer: MessageWriter, zone: ZoneState) -> Any:
    return writer.make(
        "emag_ros/Zone",
        name=zone.name,
        mode=zone.mode,
        has_pose=zone.pose is not None,
        pose=writer.pose(np.reshape(zone.pose, (4, 4)) if zone.pose else np.eye(4)),
        size=writer.xyz(zone.size, "geometry_msgs/Vector3"),
        has_chance=zone.chance is not None,
        chance=1.0 if zone.chance is None else zone.chance,
        has_time_to_entry=zone.seconds is not None,
        time_to_entry=writer.duration(zone.seconds or 0.0),
        occupied=zone.occupied,
        in_view=zone.in_view,
        within_reach=zone.within_reach,
    )
