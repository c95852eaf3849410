"""What ROS's conventions say about a camera, given the name of its image topic."""

_TRANSPORTS = ("compressed", "compressedDepth", "theora", "zstd", "ffmpeg", "foxglove", "h264")


def info_topic_beside(image_topic: str) -> str:
    """The topic that has the images' CameraInfo."""
    folder, slash, _ = _without_transport(image_topic).rpartition("/")
    return f"{folder}{slash}camera_info"


def is_rectified(image_topic: str) -> bool:
    """Whether the images have had their distortion taken out."""
    return _without_transport(image_topic).rpartition("/")[2].startswith("image_rect")


def _without_transport(topic: str) -> str:
    """image_transport's plugins each publish one level below the raw images."""
    base, _, last = topic.rpartition("/")
    is_below_images = base.rpartition("/")[2] in ("image", "image_raw", "image_color", "image_mono")
    is_below_images |= base.rpartition("/")[2].startswith("image_rect")
    return base if is_below_images or (last in _TRANSPORTS and "/" in base[1:]) else topic
