import struct

import av
import numpy as np
import pytest
from media import difference, picture, write_video

from emag_ros.core.errors import EmagError
from emag_ros.recordings.reader import open_recording

FRAMES = [picture(5 * index) for index in range(12)]


def read(path, **options):
    with open_recording(path, **options) as recording:
        return list(recording)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("déjà vu 12:30.mp4", "libx264"),
        ("a.MOV", "libx264"),
        ("a.mkv", "libx264"),
        ("a.webm", "libvpx-vp9"),
        ("a.avi", "mjpeg"),
        ("a.avi", "mpeg4"),
        ("a.avi", "libx264"),
        ("a.mts", "libx264"),
    ],
)
def test_every_container_gives_its_frames_and_times(tmp_path, caplog, name, codec):
    frames = read(write_video(tmp_path / name, FRAMES, 25, codec=codec))
    assert [frame.index for frame in frames] == list(range(12))
    assert [frame.stamp_ns for frame in frames] == [index * 40_000_000 for index in range(12)]
    for frame, expected in zip(frames, FRAMES, strict=True):
        assert difference(frame.image, expected) < 5
    assert not caplog.records


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_rate_is_kept_and_starts_at_zero(tmp_path, caplog, name):
    stamps = np.array([0, 0.03, 0.1, 0.11, 0.5, 0.75])
    frames = read(write_video(tmp_path / name, FRAMES[:6], stamps=stamps + 2))
    assert [frame.stamp for frame in frames] == pytest.approx(stamps)
    assert not caplog.records


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "libx264"), ("a.mjpeg", "mjpeg")])
def test_a_stream_without_times_takes_fps(tmp_path, name, codec):
    frames = read(write_video(tmp_path / name, FRAMES[:3], codec=codec), fps=10)
    assert [frame.stamp for frame in frames] == [0, 0.1, 0.2]


@pytest.mark.parametrize("across", [1, -1])
@pytest.mark.parametrize("down", [1, -1])
@pytest.mark.parametrize("transposed", [False, True])
def test_any_display_matrix_gives_what_a_player_shows(tmp_path, transposed, down, across):
    path = write_video(tmp_path / "a.mp4", FRAMES[:2])
    a, b, c, d = (0, down, across, 0) if transposed else (across, 0, 0, down)
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    path.write_bytes(data)
    expected = FRAMES[1].transpose(1, 0, 2) if transposed else FRAMES[1]
    assert difference(read(path)[1].image, expected[::down, ::across]) < 3


def test_the_first_of_two_tracks_is_read_unless_the_other_is_chosen(tmp_path, caplog):
    pictures = [FRAMES[0], picture(59, 192, 128)]
    with av.open(str(path := tmp_path / "a.mp4"), "w") as container:
        streams = [container.add_stream("mpeg4", width=p.shape[1], height=len(p)) for p in pictures]
        for stream, image in zip(streams, pictures, strict=True):
            for _ in range(3):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
    for topic, index in [(None, 0), ("/for/a/bag", 0), ("2", 1)]:
        assert [frame.image.shape for frame in read(path, topic=topic)] == [
            pictures[index].shape
        ] * 3
    (line,) = caplog.messages
    assert "first of 2 video tracks; --topic 2" in line
    with pytest.raises(EmagError, match="no video track 3"):
        open_recording(path, "3")


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_phone_video_comes_out_upright(tmp_path, degrees):
    [frame] = read(write_video(tmp_path / "a.mp4", FRAMES[:1], rotation=degrees))
    assert difference(frame.image, np.rot90(FRAMES[0], degrees // 90)) < 3


@pytest.mark.parametrize(
    ("name", "muxer"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", None), ("a.avi", None)]
)
def test_a_cut_file_gives_what_is_there_and_says_so(tmp_path, caplog, name, muxer):
    noise = np.random.default_rng(0).integers(0, 256, (30, 64, 96, 3), np.uint8)
    path = write_video(tmp_path / name, noise, muxer=muxer)
    whole = read(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    frames = read(path)
    assert 14 <= len(frames) <= 19
    assert np.array_equal(frames[10].image, whole[10].image)
    assert f"{path}: the video is cut off" in caplog.text


def test_a_bad_frame_is_dropped_and_keeps_its_index(tmp_path):
    path = write_video(tmp_path / "a.avi", FRAMES, 10, codec="mjpeg")
    with av.open(str(path)) as container:
        packet = [bytes(packet) for packet in container.demux()][4]
    path.write_bytes(path.read_bytes().replace(packet, bytes(len(packet))))
    with open_recording(path) as recording:
        frames = list(recording)
    assert (recording.frame_count, recording.dropped) == (12, 1)
    assert [(frame.index, frame.stamp) for frame in frames[3:5]] == [(3, 0.3), (5, 0.5)]


@pytest.mark.parametrize("content", [None, b"", b"no video" * 100])
def test_what_is_no_video_is_refused_at_open(tmp_path, content):
    path = tmp_path / "a.mp4"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(EmagError, match=r"a\.mp4: can't be read as a video"):
        open_recording(path)


def test_a_size_out_of_range_is_refused_at_open(tmp_path):
    with pytest.raises(EmagError, match=r"a\.mp4: .*8200 x 32"):
        open_recording(write_video(tmp_path / "a.mp4", [picture(0, 8200, 32)]))


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    path = write_video(tmp_path / "a.mp4", [picture(0), picture(1)])
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    with open_recording(path) as recording:
        assert len(list(recording)) == 2
