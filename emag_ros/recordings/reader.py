"""The one way to open a recording, whatever its kind."""

from pathlib import Path

from emag_ros.core.errors import EmagError
from emag_ros.core.frame import Frame
from emag_ros.core.limits import MAX_RATE
from emag_ros.recordings.paths import (
    BAG_SUFFIXES,
    IMAGE_SUFFIXES,
    ROS2_SUFFIXES,
    VIDEO_SUFFIXES,
    files_with_suffix,
    has_suffix,
    split_name,
    visible_entries,
)
from emag_ros.recordings.recording import Recording
from emag_ros.spatial.settings import SpatialSettings

__all__ = ["Frame", "Recording", "find_recordings", "is_bag", "open_recording"]


def open_recording(
    path: Path, topic: str | None = None, fps: float = 30.0, geometry: SpatialSettings | None = None
) -> Recording:
    """Open a video, a folder of frames or a bag.

    `topic` chooses the camera: a bag's topic, a video's track from 1, or a pattern for a folder's
    files. `fps` stamps frames that have no time of their own.
    With `geometry`, a bag's frames carry the calibration, and the depth and pose that it asks for.
    """
    if not 0 < fps <= MAX_RATE:
        raise EmagError(f"fps is {fps}: it must be above 0 and at most {MAX_RATE}")
    # Each kind's libraries are slow to import, so only the one in use is.
    if is_bag(path):
        from emag_ros.recordings.bag_recording import BagRecording

        return BagRecording(path, topic, fps, geometry)
    if geometry and geometry.depth_topic:
        raise EmagError(f"{path}: it is not a bag, so it has no {geometry.depth_topic}")
    if path.is_dir():
        from emag_ros.recordings.frame_folder import FrameFolder

        return FrameFolder(path, fps, topic)
    from emag_ros.recordings.video import Video

    return Video(path, fps, topic)


def is_bag(path: Path) -> bool:
    """Whether `path` is, by its name or its files' names, a ROS 1 or ROS 2 bag."""
    if path.is_dir():
        return bool(files_with_suffix(visible_entries(path), ROS2_SUFFIXES))
    return has_suffix(path, BAG_SUFFIXES)


def find_recordings(folder: Path) -> list[Path]:
    """The videos, bags and frame folders in and below `folder`, in natural order."""
    entries = visible_entries(folder)
    files = files_with_suffix(entries, VIDEO_SUFFIXES + BAG_SUFFIXES)
    storage = files_with_suffix(files, ROS2_SUFFIXES)
    if storage and (folder / "metadata.yaml").exists():
        return [folder]
    found: list[Path] = []
    for entry in entries:
        if entry in files:
            found.append(entry)
        elif entry.is_dir() and not folder.resolve().is_relative_to(entry.resolve()):  # a link up
            found += find_recordings(entry)
    if not found:  # pictures beside other recordings are thumbnails, not frames
        return [folder] if files_with_suffix(entries, IMAGE_SUFFIXES) else []
    is_cut_bag = found == storage and all(split_name(file) == folder.name for file in storage)
    return [folder] if is_cut_bag else found
