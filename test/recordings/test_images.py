import array
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from media import difference, encode_stream, picture

from emag_ros.core.errors import EmagError
from emag_ros.recordings.images import ImageDecoder, decode_depth

BGR = picture(20)
HEIGHT, WIDTH = BGR.shape[:2]
GREY = cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY)
GREY_AS_BGR = np.dstack([GREY] * 3)
OPAQUE = np.full_like(GREY, 255)
I420 = cv2.cvtColor(BGR, cv2.COLOR_BGR2YUV_I420)
Y, (U, V) = I420[:HEIGHT], I420[HEIGHT:].reshape(2, HEIGHT // 2, WIDTH // 2)


def raw(pixels, encoding, /, padding=0, **fields):
    rows = np.frombuffer(pixels.tobytes(), np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, [(0, 0), (0, padding)], constant_values=255)
    defaults = {
        "encoding": encoding,
        "height": HEIGHT if encoding.startswith(("nv", "i4", "yv")) else pixels.shape[0],
        "width": pixels.shape[1],
        "step": rows.shape[1],
        "is_bigendian": int(pixels.dtype.byteorder == ">"),
        "data": rows.tobytes(),
    }
    return SimpleNamespace(**defaults | fields)


def compressed(data, label):
    return SimpleNamespace(format=label, data=array.array("B", data))


def encode(suffix, image=BGR):
    return cv2.imencode(suffix, image)[1].tobytes()


def bayer(pattern):
    mosaic = np.empty_like(GREY)
    for (row, column), colour in zip(np.ndindex(2, 2), pattern, strict=True):
        mosaic[row::2, column::2] = BGR[row::2, column::2, "bgr".index(colour)]
    return mosaic


def interleave(first, second):
    return np.dstack([first, second]).reshape(len(first), -1)


CHROMA_422 = interleave(U, V).repeat(2, axis=0)
CHROMA_444 = np.dstack([U, V]).repeat(2, axis=0).repeat(2, axis=1)
NV12 = np.vstack([Y, interleave(U, V)])
ENCODINGS = {  # the pixels sent, the picture expected, and what the encoding may lose
    "bgr8": (BGR, BGR, 0),
    "8UC3": (BGR, BGR, 0),
    "rgb8": (BGR[..., ::-1], BGR, 0),
    "bgra8": (np.dstack([BGR, OPAQUE]), BGR, 0),
    "rgba8": (np.dstack([BGR[..., ::-1], OPAQUE]), BGR, 0),
    "rgb16": (BGR[..., ::-1].astype(np.uint16) * 257, BGR, 0),
    "mono8": (GREY, GREY_AS_BGR, 0),
    "8UC1": (GREY, GREY_AS_BGR, 0),
    "mono16": (GREY.astype(np.uint16) * 257, GREY_AS_BGR, 0),
    **{f"bayer_{each}8": (bayer(each), BGR, 1) for each in ("rggb", "bggr", "gbrg", "grbg")},
    "bayer_rggb16": (bayer("rggb").astype(np.uint16) << 4, BGR, 1),
    "yuv422": (np.dstack([CHROMA_422, Y]), BGR, 2),
    "uyvy": (np.dstack([CHROMA_422, Y]), BGR, 2),
    "yuv422_yuy2": (np.dstack([Y, CHROMA_422]), BGR, 2),
    "yuyv": (np.dstack([Y, CHROMA_422]), BGR, 2),
    "nv12": (NV12, BGR, 2),
    "nv24": (np.vstack([Y, CHROMA_444.reshape(-1, WIDTH)]), BGR, 2),
    "i420": (I420, BGR, 2),
    "yv12": (np.vstack([Y, V.reshape(-1, WIDTH), U.reshape(-1, WIDTH)]), BGR, 2),
    "nv21": (np.vstack([Y, interleave(V, U)]), BGR, 2),
}


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_picture(encoding, padding):
    pixels, expected, loss = ENCODINGS[encoding]
    message = raw(pixels, encoding, padding)
    if encoding in ("nv24", "i420", "yv12"):
        chroma = pixels[HEIGHT:].reshape(HEIGHT, -1)  # its rows are padded in proportion
        padded = np.pad(chroma, [(0, 0), (0, padding * chroma.shape[1] // WIDTH)])
        message.data = message.data[: HEIGHT * message.step] + padded.tobytes()
    image = ImageDecoder().decode(message)
    assert image.dtype == np.uint8
    assert image.flags.c_contiguous
    assert difference(image, expected) <= loss


@pytest.mark.parametrize("fields", [{"height": HEIGHT * 3 // 2}, {"step": WIDTH * 3 // 2}])
def test_nv12_with_the_chroma_counted_in_height_or_step(fields):
    assert difference(ImageDecoder().decode(raw(NV12, "nv12", **fields)), BGR) <= 2


@pytest.mark.parametrize(
    "data", [BGR.tobytes(), array.array("B", BGR.tobytes()), BGR.ravel()], ids=type
)
def test_bgr8_is_not_copied(data):
    image = ImageDecoder().decode(raw(BGR, "bgr8", data=data))
    assert np.array_equal(image, BGR)
    assert np.shares_memory(image, np.frombuffer(data, np.uint8))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_mono16_is_scaled_by_the_bits_in_use(bits, order):
    pixels = (GREY.astype(np.uint16) << (bits - 8)).astype(f"{order}u2")
    assert np.array_equal(ImageDecoder().decode(raw(pixels, "mono16", 3)), GREY_AS_BGR)


def test_mono16_neither_flickers_nor_stays_dark_after_a_stray_value():
    decoder = ImageDecoder()
    twelve_bit = GREY.astype(np.uint16) << 4
    decoder.decode(raw(twelve_bit, "mono16"))
    assert np.array_equal(decoder.decode(raw(twelve_bit // 4, "mono16")), GREY_AS_BGR // 4)
    decoder.decode(raw(np.full_like(twelve_bit, 65535), "mono16"))
    assert np.array_equal(decoder.decode(raw(twelve_bit, "mono16")), GREY_AS_BGR)


@pytest.mark.parametrize("label", ["jpeg", "jpg", "png", "rgb8; jpeg compressed bgr8", ""])
@pytest.mark.parametrize(("suffix", "loss"), [(".jpg", 2), (".png", 0)])
def test_compressed_images_whatever_the_format_says(label, suffix, loss):
    assert difference(ImageDecoder().decode(compressed(encode(suffix), label)), BGR) <= loss


@pytest.mark.parametrize(
    ("label", "stored", "expected"),
    [
        ("bayer_rggb8; png compressed ", bayer("rggb"), BGR),
        ("bayer_gbrg8; png compressed bayer_gbrg8", bayer("gbrg"), BGR),
        ("bayer_bggr16; png", bayer("bggr").astype(np.uint16) << 4, BGR),
        ("bayer_rggb8; png compressed bgr8", BGR, BGR),
        ("bayer_rggb8; png compressed ", BGR, BGR),
        ("bayer_rggb8; png compressed mono8", GREY, GREY_AS_BGR),
        ("rgb8; png compressed rgb8", BGR[..., ::-1], BGR),
        ("bgr8; png compressed rgb8", BGR[..., ::-1], BGR),
        ("rgb8; png compressed ", BGR[..., ::-1], BGR),
        ("rgb8", BGR, BGR),
    ],
)
def test_the_format_says_how_the_channels_are_stored(label, stored, expected):
    assert (
        difference(ImageDecoder().decode(compressed(encode(".png", stored), label)), expected) <= 1
    )


def test_colour_that_the_transport_has_lost_is_reported_once(caplog):
    for _ in range(2):
        ImageDecoder().decode(
            compressed(encode(".jpg", GREY), "yuv422_yuy2; jpeg compressed mono8")
        )
    assert caplog.messages == [
        "image_transport has compressed yuv422_yuy2 to grey; use the raw topic"
    ]


@pytest.mark.parametrize(
    ("encoding", "data"),
    [("mjpeg", encode(".jpg")), ("h264", encode_stream([BGR])[0])],
    ids=["still", "video"],
)
def test_compressed_data_in_a_raw_message(encoding, data):
    assert difference(ImageDecoder().decode(raw(BGR, encoding, data=data, step=0)), BGR) < 3


@pytest.mark.parametrize("pixels", [GREY, GREY.astype(np.uint16) << 2])
def test_grey_png(pixels):
    image = ImageDecoder().decode(compressed(encode(".png", pixels), "png"))
    assert np.array_equal(image, GREY_AS_BGR)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw(BGR, "bgr8", data=BGR.tobytes()[:-1]), "data has 18431 bytes.*step 288"),
        (raw(BGR, "bgr8", step=96), "step is 96"),
        (raw(BGR, "bgr8", width=0, height=0, data=b""), "0 x 0"),
        (raw(BGR, "bgr8", width=100_000), "100000 x 64"),
        (raw(BGR, "hsv8"), "encoding is 'hsv8'"),
        (raw(GREY.astype(np.uint16), "16UC1"), "encoding is '16UC1'.*depth"),
        (raw(GREY.astype(np.float32), "32FC1"), "encoding is '32FC1'.*depth"),
        (raw(np.dstack([Y, Y])[:, 1:], "yuyv"), "width is 95"),
        (raw(NV12[:, 1:], "nv12"), "95 x 64"),
        (compressed(b"", "jpeg"), "format 'jpeg': 0 bytes"),
        (compressed(b"no picture", "jpeg"), "format 'jpeg': 10 bytes"),
        (compressed(encode(".jpg")[:-300], "jpeg"), "cut short"),
        (compressed(encode(".png")[:-300], "png"), "cut short"),
        (compressed(encode(".png", BGR[:8]), "png"), "96 x 8"),
        (compressed(b"", "16UC1; compressedDepth png"), "format is '16UC1; compressedDepth png'"),
    ],
)
def test_a_bad_frame_is_named_and_the_next_one_works(message, cause):
    decoder = ImageDecoder()
    with pytest.raises(EmagError, match=cause):
        decoder.decode(message)
    assert np.array_equal(decoder.decode(raw(BGR, "bgr8")), BGR)


@pytest.mark.parametrize(
    ("codec", "label"), [("libx264", "h264"), ("libx265", "h265"), ("libx265", "HEVC")]
)
class TestVideoStreams:
    FRAMES = tuple(picture(5 * index) for index in range(12))

    def test_each_frame_comes_at_once_from_the_first_key_frame_on(self, codec, label):
        decoder = ImageDecoder()
        packets = encode_stream(self.FRAMES, codec, key_every=5)
        images = [decoder.decode(compressed(packet, label)) for packet in packets[2:]]
        assert images[:3] == [None] * 3
        for image, expected in zip(images[3:], self.FRAMES[5:], strict=True):
            assert difference(image, expected) < 3

    @pytest.mark.parametrize("damage", [b"", b"no video"])
    def test_a_bad_packet_and_a_new_size_do_not_stop_it(self, codec, label, damage):
        decoder = ImageDecoder()
        decoder.decode(compressed(encode_stream(self.FRAMES[:1], codec)[0], label))
        with pytest.raises(EmagError, match=f"{len(damage)} bytes"):
            decoder.decode(compressed(damage, label))
        larger = picture(0, 128, 96)
        image = decoder.decode(compressed(encode_stream([larger], codec)[0], label))
        assert difference(image, larger) < 3


def test_a_video_stream_that_is_too_wide_is_refused():
    [packet] = encode_stream([picture(0, 8208, 32)])
    with pytest.raises(EmagError, match="8208 x 32"):
        ImageDecoder().decode(compressed(packet, "h264"))


def depth_map(values, dtype):
    return np.resize(np.array(values, dtype), (32, 32))


def depth_png(stored, label, scale=0, offset=0):
    header = bytes(4) + np.array([scale, offset], "<f4").tobytes()
    return compressed(header + encode(".png", depth_map(stored, np.uint16)), label)


@pytest.mark.parametrize(
    "message",
    [
        raw(depth_map([500, 0, 2000, 0], "<u2"), "16UC1"),
        raw(depth_map([500, 0, 2000, 0], ">u2"), "mono16", padding=3),
        raw(depth_map([0.5, np.inf, 2, 0], "<f4"), "32FC1"),
        raw(depth_map([0.5, np.nan, 2, -np.inf], ">f4"), "32FC1", padding=4),
        compressed(encode(".png", depth_map([500, 0, 2000, 0], np.uint16)), "png"),
        depth_png([500, 0, 2000, 0], "16UC1; compressedDepth png"),
        depth_png([1900, 0, 400, 0], "32FC1; compressedDepth", scale=1000, offset=-100),
    ],
)
def test_depth_is_in_metres_with_nan_for_holes(message):
    depth = decode_depth(message)
    assert depth.dtype == np.float32
    np.testing.assert_array_equal(depth, depth_map([0.5, np.nan, 2, np.nan], np.float32))


@pytest.mark.parametrize("message", [raw(BGR, "bgr8"), compressed(encode(".jpg"), "jpeg")])
def test_colour_is_not_taken_for_depth(message):
    with pytest.raises(EmagError, match="depth must be"):
        decode_depth(message)
