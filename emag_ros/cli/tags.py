"""Write a sheet of tags to print, and the tags file that places it in the cell.

Print the sheet at 100% and tape it to the bench. Then touch its crosses A, B and C with the robot's
tool, and run this again with those three positions as --touched.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path

from emag_ros.cli import options as shared
from emag_ros.core.errors import EmagError

_SHEET_FRAME = "tag_sheet"
_MOST_SHEETS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for sheet.pdf and tags.yaml"
    )
    parser.add_argument("--paper", type=str.lower, choices=("a4", "letter"), default="a4")
    parser.add_argument(
        "--sheets", type=shared.positive(int), default=1, help="to print, each with its own tags"
    )
    parser.add_argument(
        "--touched",
        type=float,
        nargs=9,
        action="append",
        metavar=tuple(cross + axis for cross in "ABC" for axis in "XYZ"),
        help="where the crosses are, in metres; once for each sheet",
    )
    parser.add_argument(
        "--frame", help=f"of the touched points: base_link. Without any it is {_SHEET_FRAME}"
    )
    shared.add_overwrite(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Until the sheet is touched, the tags file's frame is the first sheet's own."""
    import numpy as np
    from PIL import Image

    from emag_ros.core.files import new_file
    from emag_ros.spatial.sheet import DOT, Sheet, pose_from_touches
    from emag_ros.spatial.tags import TagMap, read_tags

    poses = [pose_from_touches(np.reshape(points, (3, 3))) for points in options.touched or ()]
    count = max(options.sheets, len(poses))
    if count > _MOST_SHEETS:
        raise EmagError(f"there are {count} sheets: the most is {_MOST_SHEETS}")
    frame = options.frame or ("base_link" if poses else _SHEET_FRAME)
    tags = {}
    for number, pose in enumerate(poses or [np.eye(4)]):
        tags.update(Sheet(number).tags(pose))
    first, *rest = (
        Image.fromarray(Sheet(number).draw(options.paper) > 127) for number in range(count)
    )
    options.out.mkdir(parents=True, exist_ok=True)
    sheet_path, tags_path = options.out / "sheet.pdf", options.out / "tags.yaml"
    with ExitStack() as files:
        sheet_file, tags_file = (
            files.enter_context(new_file(path, options.overwrite, keep_partial=False))
            for path in (sheet_path, tags_path)
        )
        first.save(sheet_file, resolution=0.0254 / DOT, save_all=True, append_images=rest)
        tags_file.write_text(TagMap(frame, tags).to_yaml(), encoding="utf-8")
        try:
            read_tags(tags_file)
        except EmagError as error:
            raise EmagError(str(error).removeprefix(f"{tags_file}: ")) from None
    print(f"wrote {sheet_path}, to print at 100%, and {tags_path}: {len(tags)} tags in {frame}")
    if not poses:
        print("to place them in the robot's frame, run this again with --touched and --overwrite")
