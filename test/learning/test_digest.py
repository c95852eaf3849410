from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from emag_ros.learning.digest import digest


@dataclass
class Labelled:
    picture: Path
    boxes: np.ndarray


def test_files_are_known_by_their_bytes_wherever_they_are(tmp_path):
    for folder, content in ("a", b"hand"), ("b", b"hand"), ("c", b"hanD"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "file").write_bytes(content)
    for name in "", "file":
        a, b, c = (digest([Labelled(tmp_path / f / name, np.eye(2))]) for f in "abc")
        assert a == b != c


def test_values_differ_by_content_shape_type_and_grouping():
    ramp = np.arange(6.0)
    arrays = [ramp, ramp[::-1], ramp.reshape(2, 3), ramp.view(np.int64), np.zeros((0, 4))]
    values = [*arrays, ["a", "b"], ["ab"], [["a"], "b"], {"a": 1}, {"a": "1"}, None, "None"]
    assert len(set(map(digest, values))) == len(values)
    assert digest(ramp[::2], {"a": 1, "b": 2}) == digest(ramp[::2].copy(), {"b": 2, "a": 1})
    with pytest.raises(TypeError):
        digest(object())
