"""Run by MediaPipe's own interpreter, which needs NumPy 1, so it imports nothing of ours.

Each request is a JSON line, [height, width], and then the BGR bytes. Each answer is a line.
"""

import json
import sys
import time

import mediapipe
import numpy as np


def serve(tracking: bool) -> None:
    """Answer until the input ends."""
    hands = mediapipe.solutions.hands.Hands(static_image_mode=not tracking, max_num_hands=2)
    while request := sys.stdin.buffer.readline():
        height, width = json.loads(request)
        bgr = np.frombuffer(sys.stdin.buffer.read(height * width * 3), np.uint8)
        rgb = np.ascontiguousarray(bgr.reshape(height, width, 3)[..., ::-1])
        began = time.perf_counter()
        found = hands.process(rgb)
        seconds = time.perf_counter() - began
        boxes, sides = [], []
        for marks, handedness in zip(
            found.multi_hand_landmarks or [], found.multi_handedness or [], strict=True
        ):
            points = np.array([(mark.x * width, mark.y * height) for mark in marks.landmark])
            margin = 0.08 * np.ptp(points, axis=0)  # landmarks lie inside the skin
            boxes.append([*(points.min(axis=0) - margin), *(points.max(axis=0) + margin)])
            sides.append(int(handedness.classification[0].label == "Left"))  # it expects a mirror
        print(json.dumps({"seconds": seconds, "boxes": boxes, "sides": sides}), flush=True)


if __name__ == "__main__":
    serve(tracking=sys.argv[1] == "tracking")
