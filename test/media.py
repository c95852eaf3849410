"""Small recordings for tests."""

from fractions import Fraction

import av
import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

ROS1 = get_typestore(Stores.ROS1_NOETIC)
ROS2 = get_typestore(Stores.ROS2_JAZZY)


def picture(index=0, width=96, height=64):
    """A smooth BGR picture whose three channels differ, with `index` (0 to 59) in its red."""
    image = np.empty((height, width, 3), np.uint8)
    image[..., 0] = np.linspace(30, 220, width)
    image[..., 1] = np.linspace(200, 60, height)[:, None]
    image[..., 2] = 10 + 4 * index
    return image


def difference(image, expected):
    """The mean absolute difference of two images of one shape, in grey levels."""
    assert image.shape == expected.shape
    return np.abs(image.astype(float) - expected).mean()


def write_video(path, frames, fps=30, *, stamps=None, codec="libx264", rotation=0, muxer=None):
    """Write BGR frames of even size, `fps` a second or at `stamps` in seconds. Returns `path`."""
    with av.open(str(path), "w", options=muxer) as container:
        stream = container.add_stream(codec, rate=Fraction(fps).limit_denominator(1001))
        encoder = stream.codec_context
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.thread_count = 1
        if codec == "libx264":
            encoder.options = {"preset": "veryfast", "crf": "12"}
        else:
            encoder.bit_rate = 8_000_000
        if stamps is not None:
            encoder.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, image in enumerate(frames):
            if index == 0:
                encoder.height, encoder.width = image.shape[:2]
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts = index if stamps is None else round(stamps[index] * 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def encode_stream(frames, codec="libx264", key_every=5):
    """One Annex B packet a frame, as a live camera sends them."""
    return [data for _, data in encode_packets(frames, codec, key_every, tune="zerolatency")]


def encode_packets(frames, codec="libx264", key_every=5, **options):
    """Each frame's index and packet, in the order of sending."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = frames[0].shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.gop_size = "yuv420p", Fraction(1, 30), key_every
    quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
    encoder.options = {"crf": "12", **quiet, **options}
    packets = []
    for index, image in enumerate(frames):
        frame = av.VideoFrame.from_ndarray(image, format="bgr24")
        frame.pts = index
        packets += encoder.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in packets + encoder.encode(None)]


def image_message(image, stamp_ns, *, compressed=False, frame_id="camera", store=ROS2):
    """A rosbags `Image` (bgr8, or 16UC1 for a 2-D uint16 array) or JPEG `CompressedImage`."""
    stamp = store.types["builtin_interfaces/msg/Time"](*divmod(int(stamp_ns), 10**9))
    sequence = {"seq": 0} if store is ROS1 else {}
    header = store.types["std_msgs/msg/Header"](stamp=stamp, frame_id=frame_id, **sequence)
    if compressed:
        data = cv2.imencode(".jpg", image)[1].ravel()
        return store.types["sensor_msgs/msg/CompressedImage"](header, "jpeg", data)
    height, width = image.shape[:2]
    encoding = "16UC1" if image.dtype == np.uint16 else "bgr8"
    data = np.frombuffer(image.tobytes(), np.uint8)
    return store.types["sensor_msgs/msg/Image"](
        header, height, width, encoding, 0, len(data) // height, data
    )


def write_messages(path, messages, *, storage="mcap", compression=None, store=None):
    """Write (topic, log time in ns, rosbags message) triples. Returns `path`.

    A `path` ending in `.bag` is a ROS 1 bag. Any other is a ROS 2 folder, with `storage` "mcap" or
    "sqlite3" and `compression` None, "file", "message" or "storage".
    """
    if path.suffix == ".bag":
        store = store or ROS1
        writer, serialize = rosbag1.Writer(path), store.serialize_ros1
    else:
        store = store or ROS2
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        serialize = store.serialize_cdr
        if compression:
            mode = rosbag2.CompressionMode[compression.upper()]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, log_time_ns, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], int(log_time_ns), serialize(message, kind))
    return path


def write_bag(
    path, frames, stamps_ns, topic="/camera/image_raw", compressed=False, frame_id="camera", **how
):
    """Write BGR frames on one topic, logged at their stamps. `how` is as for `write_messages`."""
    fields = {
        "compressed": compressed,
        "frame_id": frame_id,
        "store": ROS1 if path.suffix == ".bag" else ROS2,
    }
    messages = (
        (topic, stamp, image_message(image, stamp, **fields))
        for image, stamp in zip(frames, stamps_ns, strict=True)
    )
    return write_messages(path, messages, **how)
