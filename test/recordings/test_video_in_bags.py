import numpy as np
import pytest
from media import ROS2, difference, encode_packets, image_message, picture, write_messages
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from emag_ros.core.errors import EmagError
from emag_ros.recordings.reader import open_recording
from emag_ros.spatial.settings import SpatialSettings

FRAMES = [picture(2 * index) for index in range(30)]
B_FRAMES = {
    "libx264": {"x264-params": "bframes=3:b-adapt=0:scenecut=0"},
    "libx265": {"x265-params": "bframes=3:b-adapt=0:repeat-headers=1:open-gop=0:log-level=none"},
}
STORE = get_typestore(Stores.ROS2_JAZZY)
PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
THEORA = "theora_image_transport/msg/Packet"
for kind, fields in {
    PACKET: "int32 width\nint32 height\nstring encoding\n"
    "uint64 pts\nuint8 flags\nbool is_bigendian",
    THEORA: "",
}.items():
    STORE.register(get_types_from_msg(f"std_msgs/Header header\n{fields}\nuint8[] data", kind))


def stamp(index):
    return 10**9 + index * 10**7


def header(index):
    return image_message(FRAMES[0], stamp(index)).header


def bag_of(path, packets, label):
    kind = ROS2.types["sensor_msgs/msg/CompressedImage"]
    rows = (
        ("/video", stamp(sent), kind(header(index), label, np.frombuffer(data, np.uint8)))
        for sent, (index, data) in enumerate(packets)
    )
    return write_messages(path, rows)


def assert_own_stamps(path, indices, **options):
    with open_recording(path, **options) as recording:
        frames = list(recording)
    assert [frame.stamp_ns for frame in frames] == [stamp(index) for index in indices]
    assert len(frames) + recording.dropped == recording.frame_count
    for frame, index in zip(frames, indices, strict=True):
        assert difference(frame.image[..., 2], FRAMES[index][..., 2]) < 3  # the next is 8 off


@pytest.mark.parametrize("joined", [0, 3])
@pytest.mark.parametrize("stamped", ["when taken", "when sent"])
@pytest.mark.parametrize("codec", B_FRAMES)
def test_b_frames_come_in_order_with_their_own_stamps(tmp_path, codec, stamped, joined):
    packets = encode_packets(FRAMES, codec, 12, **B_FRAMES[codec])
    assert packets != sorted(packets)
    if stamped == "when sent":
        packets = [(sent, data) for sent, (_, data) in enumerate(packets)]
    bag = bag_of(tmp_path / "a", packets[joined:], codec)
    assert_own_stamps(bag, range(12 if joined else 0, 30), geometry=joined and SpatialSettings())


def test_a_stream_with_intra_refresh_is_read_once_it_is_whole(tmp_path):
    packets = encode_packets(FRAMES, key_every=5, tune="zerolatency", **{"intra-refresh": "1"})
    bag = bag_of(tmp_path / "a", packets[2:], "h264")
    first = next(iter(open_recording(bag))).index + 2
    assert first <= 10
    assert_own_stamps(bag, range(first, 30))


def test_a_stream_with_no_key_frame_is_refused_for_that(tmp_path):
    packets = encode_packets(FRAMES, key_every=250, tune="zerolatency", sc_threshold="0")
    with pytest.raises(EmagError, match=r"no usable frame: .* no key frame has come"):
        list(open_recording(bag_of(tmp_path / "a", packets[2:], "h264")))


@pytest.mark.parametrize(
    ("codec", "label"),
    [
        ("libx264", "h264_nvenc"),
        ("libx265", "hevc;yuv420p;bgr8;rgb8"),
        ("libvpx-vp9", "libvpx-vp9"),
    ],
)
def test_ffmpeg_packets(tmp_path, codec, label):
    packets = encode_packets(FRAMES[:6], codec)
    rows = [
        (
            "/oak",
            stamp(sent),
            STORE.types[PACKET](
                header(index), 96, 64, label, index, 0, False, np.frombuffer(data, np.uint8)
            ),
        )
        for sent, (index, data) in enumerate(packets)
    ]
    assert_own_stamps(write_messages(tmp_path / "a", rows, store=STORE), range(6))


def test_a_type_of_image_that_cannot_be_read_is_named(tmp_path):
    rows = [("/video", 1, STORE.types[THEORA](header(0), np.zeros(9, np.uint8)))]
    with pytest.raises(EmagError, match=f"can't be read: /video is {THEORA}"):
        open_recording(write_messages(tmp_path / "a", rows, store=STORE))
