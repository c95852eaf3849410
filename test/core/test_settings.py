import pytest

from emag_ros.core.errors import EmagError
from emag_ros.core.settings import read_yaml
from emag_ros.learning.training.recipes import ForecasterRecipe


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"stpes": 5}, "stpes is not a setting; did you mean steps"),
        ({"steps": 0}, "steps is 0: it must be 1 to"),
        ({"steps": True}, "whole number"),
        ({"steps": "1.5"}, "whole number"),
        ({"steps": float("inf")}, "whole number"),
        ({"learning_rate": "fast"}, "learning_rate is 'fast': it must be a number"),
        ({"learning_rate": float("nan")}, "learning_rate is nan"),
        ({"without": ["colour"]}, "one of objects"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, cause):
    with pytest.raises(EmagError, match=cause):
        ForecasterRecipe().updated(values)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_reads_as_people_save_it(tmp_path, encoding):
    path = tmp_path / "recipe.yaml"
    path.write_bytes(
        "learning_rate: 1e-3\r\n\r\nWeight_Decay:\xa01\r\nwithout: [Flow]\r\n".encode(encoding)
    )
    assert ForecasterRecipe().updated(read_yaml(path)) == ForecasterRecipe(
        learning_rate=0.001, weight_decay=1.0, without=("flow",)
    )


@pytest.mark.parametrize(
    "spelling", ["4000", '"4000"', "4e3", "4.0E+3", "4000.0", "4_000", "04000"]
)
def test_a_whole_number_however_it_is_spelt(tmp_path, spelling):
    (path := tmp_path / "recipe.yaml").write_text(f"steps: {spelling}")
    steps = ForecasterRecipe().updated(read_yaml(path)).steps
    assert (steps, type(steps)) == (4000, int)


def test_a_section_written_twice_is_joined_and_a_repeated_value_is_reported(tmp_path, caplog):
    (path := tmp_path / "a.yaml").write_text("a: {b: {c: 1, d: 1}}\ne: 1\na: {b: {d: 2}}\n")
    assert read_yaml(path) == {"a": {"b": {"c": 1, "d": 2}}, "e": 1}
    assert caplog.messages == [f"{path}: d is set again on line 3, which counts"]
