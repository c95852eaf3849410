import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from mcap.writer import CompressionType, IndexType, Writer
from media import (
    ROS1,
    ROS2,
    difference,
    encode_stream,
    image_message,
    picture,
    write_bag,
    write_messages,
)
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from emag_ros.core.errors import EmagError
from emag_ros.recordings.bag import Bag
from emag_ros.recordings.reader import open_recording

IMAGE = "sensor_msgs/msg/Image"
FRAMES = [picture(5 * index) for index in range(10)]
STAMPS = [1_700_000_000_000_000_001 + index * 33_333_333 for index in range(10)]
NOISE = np.random.default_rng(0).integers(0, 256, (10, 256, 256, 3), np.uint8)


def read(path, topic=None):
    with open_recording(path, topic) as recording:
        return list(recording)


def assert_starts_like(frames, images):
    assert [frame.stamp_ns for frame in frames] == STAMPS[: len(frames)]
    assert np.array_equal([frame.image for frame in frames], images[: len(frames)])


def assert_whole(path):
    with open_recording(path) as recording:
        frames = list(recording)
    assert len(frames) == recording.frame_count == 10
    assert_starts_like(frames, FRAMES)


def storage_file(bag):
    [file] = (file for file in bag.iterdir() if file.name != "metadata.yaml")
    return file


def cut(file, fraction):
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * fraction)])


def write_mcap(path, payloads, profile="ros2", encoding="cdr", kind=IMAGE, **options):
    """A bare MCAP file of `Image`s with no definitions, by the format's own library."""
    with path.open("wb") as file:
        writer = Writer(file, **options)
        writer.start(profile)
        schema = writer.register_schema(kind, "", b"") if kind else 0
        channel = writer.register_channel("/camera", encoding, schema)
        for stamp, payload in zip(STAMPS, payloads, strict=True):
            writer.add_message(channel, stamp, payload, stamp)
        writer.finish()
    return path


def serialized(images):
    messages = map(image_message, images, STAMPS)
    return [bytes(ROS2.serialize_cdr(message, IMAGE)) for message in messages]


@pytest.mark.parametrize("compression", [None, "file", "message"])
@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_ros2_bags_as_a_folder_or_a_bare_file(tmp_path, caplog, storage, compression):
    bag = write_bag(tmp_path / "déjà vu", FRAMES, STAMPS, storage=storage, compression=compression)
    assert_whole(bag)
    assert_whole(storage_file(bag))
    assert not caplog.records


def test_a_ros1_bag(tmp_path):
    assert_whole(write_bag(tmp_path / "a.bag", FRAMES, STAMPS))


@pytest.mark.parametrize("compression", CompressionType)
def test_mcap_without_definitions(tmp_path, compression):
    assert_whole(write_mcap(tmp_path / "a.mcap", serialized(FRAMES), compression=compression))


def serialized_as_ros1(images):
    messages = (image_message(*pair, store=ROS1) for pair in zip(images, STAMPS, strict=True))
    return [bytes(ROS1.serialize_ros1(message, IMAGE)) for message in messages]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_chunking": False},
        {"use_statistics": False},
        {"repeat_schemas": False},
        {"repeat_channels": False, "index_types": IndexType.NONE},
    ],
)
def test_an_mcap_of_any_profile_is_read_and_not_called_damaged(tmp_path, caplog, options):
    assert_whole(write_mcap(tmp_path / "a.mcap", serialized(FRAMES), "", **options))
    ros1 = serialized_as_ros1(FRAMES)
    assert_whole(
        write_mcap(tmp_path / "b.mcap", ros1, "ros1", "ros1", "sensor_msgs/Image", **options)
    )
    assert not caplog.records


@pytest.mark.parametrize(
    ("profile", "encoding", "kind"),
    [("", "protobuf", "foxglove.RawImage"), ("x", "json", None), ("ros2", "json", IMAGE)],
)
def test_an_mcap_in_another_encoding_is_refused_for_that(tmp_path, caplog, profile, encoding, kind):
    with pytest.raises(EmagError, match=rf"/camera is {kind or 'no schema'} \({encoding}\)"):
        open_recording(write_mcap(tmp_path / "a.mcap", [b"{}"] * 10, profile, encoding, kind))
    assert not caplog.records


@pytest.mark.parametrize("extra", [4, 9])
def test_bytes_after_a_ros1_message_are_passed_over(tmp_path, extra):
    with rosbag1.Writer(tmp_path / "viewer.bag") as writer:
        connection = writer.add_connection("/Color_0/image/data", IMAGE, typestore=ROS1)
        for stamp, data in zip(STAMPS, serialized_as_ros1(FRAMES), strict=True):
            writer.write(connection, stamp, data + bytes(extra))
    assert_whole(tmp_path / "viewer.bag")


def test_sqlite_without_definitions(tmp_path):
    bag = write_bag(tmp_path / "a", FRAMES, STAMPS, storage="sqlite3")
    with closing(sqlite3.connect(storage_file(bag))) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version=3")
    assert_whole(bag)


def test_a_split_bag_whose_last_file_is_empty(tmp_path, caplog):
    (bag := tmp_path / "run").mkdir()
    for number, part in [(9, slice(4)), (10, slice(4, 10))]:
        written = write_bag(tmp_path / str(number), FRAMES[part], STAMPS[part])
        storage_file(written).rename(bag / f"run_{number}.mcap")
    (bag / "run_11.mcap").touch()
    assert_whole(bag)
    assert "run_11.mcap: can't be read" in caplog.text
    assert "no metadata.yaml" in caplog.text


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("compression", [None, "file"])
def test_a_bag_cut_by_a_power_loss(tmp_path, caplog, storage, compression):
    images = np.random.default_rng(0).integers(0, 256, (40, 128, 128, 3), np.uint8)
    bag = write_bag(tmp_path / "a", images, range(1, 41), storage=storage, compression=compression)
    (bag / "metadata.yaml").unlink()
    cut(storage_file(bag), 0.79)
    frames = read(bag)
    assert 26 <= len(frames) <= 31  # 31 are before the cut; zstd and SQLite lose a block
    assert np.array_equal([frame.image for frame in frames], images[: len(frames)])
    assert f"{storage_file(bag)}: cut off" in caplog.text


@pytest.mark.parametrize(
    "options", [{"compression": each} for each in CompressionType] + [{"use_chunking": False}]
)
def test_an_mcap_is_read_into_its_last_partial_chunk(tmp_path, options):
    path = write_mcap(tmp_path / "a.mcap", serialized(NOISE), **options)
    cut(path, 0.89)
    frames = read(path)
    assert len(frames) == 8
    assert_starts_like(frames, NOISE)


def test_an_mcap_that_ends_in_zeros(tmp_path):
    path = write_mcap(tmp_path / "a.mcap", serialized(FRAMES))
    path.write_bytes(path.read_bytes()[:-100] + bytes(100_000))
    assert_whole(path)


def test_messages_left_in_the_write_ahead_log(tmp_path):
    bag = write_bag(tmp_path / "a", FRAMES[:1], STAMPS[:1], storage="sqlite3")
    with closing(sqlite3.connect(storage_file(bag))) as database:
        database.execute("PRAGMA journal_mode = WAL")
        rows = zip(STAMPS[1:], serialized(FRAMES)[1:], strict=True)
        database.executemany("INSERT INTO messages VALUES (NULL, 1, ?, ?)", rows)
        database.commit()
        shutil.copytree(bag, tmp_path / "as the power went")
    assert_whole(tmp_path / "as the power went")


def test_damage_in_the_middle_of_a_file_is_reported(tmp_path, caplog):
    path = write_mcap(tmp_path / "a.mcap", serialized(NOISE), chunk_size=1)
    path.write_bytes(path.read_bytes().replace(NOISE[6, 100].tobytes(), bytes(768)))
    assert len(read(path)) == 6
    assert "skipped the rest of a damaged file" in caplog.text


def test_a_bad_message_is_dropped_and_keeps_its_index(tmp_path):
    payloads = serialized(FRAMES)
    payloads[0], payloads[3] = b"", payloads[3][:50]
    with open_recording(write_mcap(tmp_path / "a.mcap", payloads)) as recording:
        assert [frame.index for frame in recording] == [1, 2, 4, 5, 6, 7, 8, 9]
    assert recording.dropped == 2


def test_stamps_are_the_headers_or_else_the_log_time(tmp_path):
    messages = [
        ("/camera", 100 + index, image_message(FRAMES[0], stamp, compressed=True, frame_id="head"))
        for index, stamp in enumerate([9, 9, 5, 0])
    ]
    frames = read(write_messages(tmp_path / "a", messages))
    assert [frame.stamp_ns for frame in frames] == [9, 9, 5, 103]
    assert frames[0].frame_id == "head"


@pytest.mark.parametrize(
    ("stamps", "log_times", "expected"),
    [
        ([7] * 5, [100, 110, 120, 130, 140], [100, 110, 120, 130, 140]),
        ([1, 11, 11, 11, 11, 11, 61], range(100, 170, 10), [1, 11, 11, 11, 41, 51, 61]),
        ([0] * 4, [5] * 4, [5, 5 + 10**8, 5 + 2 * 10**8, 5 + 3 * 10**8]),
    ],
)
def test_stuck_stamps_give_way_to_the_log_time_and_then_to_fps(
    tmp_path, caplog, stamps, log_times, expected
):
    images = (image_message(FRAMES[0], stamp) for stamp in stamps)
    bag = write_messages(
        tmp_path / "a", [("/camera", *row) for row in zip(log_times, images, strict=True)]
    )
    assert [frame.stamp_ns for frame in open_recording(bag, fps=10)] == expected
    assert caplog.text.count("zero or stuck") == 1


def test_foxglove_video_from_its_first_key_frame(tmp_path):
    kind = "foxglove_msgs/msg/CompressedVideo"
    fields = "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(get_types_from_msg(fields, kind))
    messages = []
    for stamp, packet in zip(STAMPS, encode_stream(FRAMES, key_every=5), strict=True):
        time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
        video = store.types[kind](time, "head", np.frombuffer(packet, np.uint8), "h264")
        messages.append(("/video", stamp + 5, video))
    frames = read(write_messages(tmp_path / "a", messages[2:], store=store))
    assert [frame.stamp_ns for frame in frames] == STAMPS[5:]
    assert (frames[0].index, frames[0].frame_id) == (3, "head")
    assert difference(frames[0].image, FRAMES[5]) < 3


def test_the_camera_is_picked_or_the_choices_are_listed(tmp_path):
    depth = ("/range", 1, image_message(np.ones((32, 32), np.uint16), 1))
    left = ("/left", 2, image_message(FRAMES[0], 2))
    right = ("/right", 3, image_message(FRAMES[1], 3))
    with Bag(write_messages(tmp_path / "one", [depth, left])) as bag:
        assert bag.image_topic(None) == "/left"
    stereo = write_messages(tmp_path / "two", [depth, left, right])
    assert np.array_equal(read(stereo, "right")[0].image, FRAMES[1])
    with pytest.raises(EmagError, match=r"choose one: /left, /right$"):
        open_recording(stereo)
    with pytest.raises(EmagError, match="no images on /up; image topics: /left, /range, /right"):
        open_recording(stereo, "/up")
    with pytest.raises(EmagError, match="no colour or grey images"):
        open_recording(write_messages(tmp_path / "none", [depth]))


@pytest.mark.parametrize("content", [None, b"", b"no bag" * 100])
@pytest.mark.parametrize("name", ["a.bag", "a.mcap", "a.db3", "a.db3.zstd"])
def test_what_is_no_bag_is_refused_at_open(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(EmagError, match=rf"^{tmp_path / name}: [^\n]+$"):
        open_recording(tmp_path / name)


def test_ros1_messages_become_ros2_messages(tmp_path):
    image = image_message(FRAMES[0], 7, store=ROS1)
    region = ROS1.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    matrices = [np.arange(size, dtype=float) + size for size in (5, 9, 9, 12)]
    info = ROS1.types["sensor_msgs/msg/CameraInfo"](
        image.header, 64, 96, "plumb_bob", *matrices, 0, 0, region
    )
    with Bag(write_messages(tmp_path / "a.bag", [("/info", 1, info), ("/rgb", 2, image)])) as bag:
        assert bag.topics == {"/info": "sensor_msgs/msg/CameraInfo", "/rgb": IMAGE}
        assert list(bag.messages([])) == []
        first, second = bag.messages(bag.topics)
        converted = bag.deserialize(first)
    assert (second.topic, second.type, second.log_time_ns) == ("/rgb", IMAGE, 2)
    assert second.cdr == bytes(ROS2.serialize_cdr(image_message(FRAMES[0], 7), IMAGE))
    for name, matrix in zip("dkrp", matrices, strict=True):
        assert np.array_equal(getattr(converted, name), matrix)


@pytest.mark.parametrize(("name", "distro"), [("a.bag", "ROS1_NOETIC"), ("a", "ROS2_JAZZY")])
def test_types_that_only_the_bag_defines(tmp_path, name, distro):
    store = get_typestore(Stores[distro])
    store.register(get_types_from_msg("std_msgs/Header header\nfloat32 force", "lab/msg/Grip"))
    header = image_message(FRAMES[0], 7, store=ROS1 if name == "a.bag" else ROS2).header
    messages = [("/grip", 1, store.types["lab/msg/Grip"](header, 2.5))]
    with Bag(write_messages(tmp_path / name, messages, store=store)) as bag:
        [grip] = map(bag.deserialize, bag.messages(["/grip"]))
    assert (grip.header.stamp.nanosec, grip.force) == (7, 2.5)


@pytest.mark.parametrize(
    ("name", "size"), [("aruco_images.bag", (960, 1280)), ("fiducial_board_611.bag", (720, 1280))]
)
def test_real_ros1_bags(real_data, name, size):
    [frame] = read(real_data / "bags" / name)
    with Bag(real_data / "bags" / name) as bag:
        topics = [topic for topic, kind in bag.topics.items() if kind.endswith("CameraInfo")]
        info = bag.deserialize(next(bag.messages(topics)))
    assert frame.image.shape[:2] == (info.height, info.width) == size
    assert info.k[2] == pytest.approx(info.width / 2, rel=0.1)
