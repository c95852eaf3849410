from dataclasses import replace

import cv2
import numpy as np
import pytest
from hands import FAR, INSIDE, forecast_of

from emag_ros import EmagError, Status
from emag_ros.core.pose import pose_matrix
from emag_ros.forecasting.forecast import Point
from emag_ros.messages.definitions import typestore
from emag_ros.messages.reading import read_forecast, read_observation
from emag_ros.messages.writing import STATUS_CODES, MessageWriter
from emag_ros.outputs.markers import marker_array
from emag_ros.outputs.mcap_writer import bag_types

WRITER = MessageWriter(bag_types)
HEADER = WRITER.header(0, "camera")


def through_cdr(message):
    store, kind = typestore(), message.__msgtype__
    return store.deserialize_cdr(store.serialize_cdr(message, kind), kind)


@pytest.mark.parametrize("index", [0, 30])
def test_an_observation_survives_its_message(results, index):
    sent = results[index][0]
    got = read_observation(through_cdr(WRITER.observation(HEADER, sent)))
    assert (got.time, got.interval, got.view) == (sent.time, sent.interval, sent.view)
    for name in "homography", "flow", "thumbnail":
        assert np.array_equal(getattr(got, name), getattr(sent, name))
    assert [hand.box.tolist() for hand in got.hands] == [hand.box.tolist() for hand in sent.hands]


def test_a_damaged_observation_is_refused(results):
    message = WRITER.observation(HEADER, results[1][0])
    message.flow.data = message.flow.data[:-8]
    with pytest.raises(EmagError, match="32FC2"):
        read_observation(message)


def test_a_forecast_survives_its_message():
    sent = replace(forecast_of(FAR, INSIDE), depth_missing=True)
    assert read_forecast(through_cdr(WRITER.forecast(HEADER, sent))) == sent


def test_status_codes_are_the_messages_constants():
    kind = typestore().types["emag_ros/msg/HandForecast"]
    assert {status: getattr(kind, status.name) for status in Status} == STATUS_CODES


def test_markers_show_the_path_and_each_covariance_in_the_points_frame():
    turn = cv2.Rodrigues(np.array([0.4, 0.2, -0.9]))[0]
    covariance = turn @ np.diag([1e-4, 4e-4, 1e-2]) @ turn.T
    forecast = forecast_of(FAR, INSIDE)
    forecast = replace(
        forecast, right=replace(forecast.right, point=Point(FAR, tuple(covariance.flat)))
    )
    _, line, first, *others = through_cdr(marker_array(WRITER, HEADER, forecast)).markers
    assert (line.ns, line.header.frame_id, len(others)) == ("right/metres", "base_link", 4)
    assert [point.y for point in line.points] == pytest.approx(np.linspace(FAR[1], INSIDE[1], 5))
    q, scale = first.pose.orientation, first.scale
    axes = pose_matrix(np.zeros(3), np.array([q.x, q.y, q.z, q.w]))[:3, :3]
    deviations = np.array([scale.x, scale.y, scale.z]) / 5
    assert axes * deviations**2 @ axes.T == pytest.approx(covariance)


def test_markers_without_a_calibration_say_so(results):
    markers = marker_array(WRITER, HEADER, results[30][1]).markers
    assert [marker.ns for marker in markers] == ["left/uncalibrated", "right/uncalibrated"]
