"""The docs say what the code does."""

import json
import re
import shlex
from pathlib import Path

import pytest

from emag_ros.cli.main import parser
from emag_ros.ros.launching import ARGUMENTS, SWITCHES
from emag_ros.ros.wiring.parameters import NODES

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    ROOT / "emag_ros/weights/MODEL_CARD.md",
]


def parameter_rows(node):
    for name, setting in NODES[node].declarations().items():
        allowed = ", ".join(setting.choices) or " to ".join(f"{n:g}" for n in setting.limits or ())
        live = "yes" if setting.live else "no"
        default = json.dumps(setting.default)
        yield f"| `{name}` | `{default}` | {allowed} | {live} | {setting.description} |"


def rows_under(heading):
    section = (ROOT / "docs/reference.md").read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    return [line for line in section.splitlines() if line.startswith("| `")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("node", NODES)
def test_the_reference_has_each_nodes_parameters(node):
    assert rows_under(node) == list(parameter_rows(node))


def test_the_reference_has_the_launch_arguments():
    rows = [f"| `{name}` | {description} |" for name, description in (ARGUMENTS | SWITCHES).items()]
    assert rows_under("Launch arguments") == rows


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    text = page.read_text()
    for command in re.findall(
        r"^(?:scripts/)?emag ([^#\n]*)", text.replace("\\\n", ""), re.MULTILINE
    ):
        assert parser().parse_args(shlex.split(command)).run
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
