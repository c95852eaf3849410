import json
import math

import pytest

from emag_ros.core.tables import Figure, Table, save_tables


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("cut\r\nand | fold", r"cut and \| fold"),
        (r"a\|b", r"a\\\|b"),
        ("<b>*[x](y)*", r"\<b>\*\[x](y)\*"),
        ("_my_model_", r"\_my_model\_"),
    ],
)
def test_users_text_stays_text(text, written, tmp_path):
    save_tables([Table(text, {text: {text: 1}})], tmp_path)
    title, _, header, _, row = (tmp_path / "results.md").read_text().splitlines()
    assert title == f"### {written}"
    assert header.endswith(f" | {written} |")
    assert row.startswith(f"| {written} | 1 ")
    tables = json.loads((tmp_path / "results.json").read_text())["tables"]
    assert tables == {text: {text: {text: 1}}}


def test_a_figure_is_shown_with_its_interval_if_it_has_one():
    cells = {"a": Figure(9.64, 9.1, 10.2), "b": Figure(9.64, math.nan, math.nan)}
    assert Table("", {"row": cells}).markdown().endswith("| row | 9.64 (9.10–10.20) | 9.64 |\n")
