"""Cuts the footage into blocks of some seconds, and keeps some of them out of training."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from emag_ros.core.errors import EmagError
from emag_ros.learning.detection.label import frame_number
from emag_ros.learning.detection.stills import RIGHT_HAND, Still
from emag_ros.learning.digest import digest
from emag_ros.learning.preparation.clips import Clip
from emag_ros.learning.preparation.prepared import MANIFEST, PreparedClip

TRAIN, CALIBRATION, HELD_OUT = "train", "val", "test"

_SHORTEST, _LONGEST = 4.0, 15.0  # seconds; a forecast is scored on 3 s
_FEWEST_BLOCKS = 5
# Which of the usable blocks are kept out: a fifth to score on, and a tenth to calibrate on.
_KEPT_OUT = {HELD_OUT: slice(2, None, 5), CALIBRATION: slice(4, None, 10)}


@dataclass(frozen=True)
class Block:
    """A stretch of one recording."""

    clip: str
    frames: range
    stills: Sequence[Still]
    split: str


def cut_blocks(
    clips: Sequence[Clip], stills: Mapping[str, Sequence[Still]], rate: float
) -> list[Block]:
    """`stills` are `rate` a second. A clip list's own val and test clips keep their use."""
    seconds = sum(map(len, stills.values())) / rate
    length = rate * np.clip(seconds / 25, _SHORTEST, _LONGEST)  # in stills
    blocks = []
    for clip in clips:
        own = stills[clip.name]
        count = max(1, int(len(own) / length))
        edges = [number * len(own) // count for number in range(count + 1)]
        frames = [0, *(frame_number(own[edge]) for edge in edges[1:-1]), sys.maxsize]
        split = clip.split if clip.split in (TRAIN, CALIBRATION) else HELD_OUT
        blocks += [
            Block(clip.name, range(*frames[n : n + 2]), own[edges[n] : edges[n + 1]], split)
            for n in range(count)
        ]

    usable = [n for n, block in enumerate(blocks) if _is_usable(block, rate)]
    if len(usable) < _FEWEST_BLOCKS:
        raise EmagError(
            f"there is too little to learn from: it takes {_FEWEST_BLOCKS} stretches of "
            f"{_SHORTEST:g} s with a hand in view, and these recordings have {len(usable)} "
            "(if the pictures aren't upright, pass --mounting)"
        )
    for split in sorted(_KEPT_OUT.keys() - {block.split for block in blocks}):
        for number in usable[_KEPT_OUT[split]]:
            blocks[number] = replace(blocks[number], split=split)
    return blocks


def _is_usable(block: Block, rate: float) -> bool:
    with_hands = sum(bool((still.labels <= RIGHT_HAND).any()) for still in block.stills)
    long_enough = len(block.stills) >= _SHORTEST * rate
    return block.split == TRAIN and long_enough and with_hands > len(block.stills) / 2


def cut_prepared(whole: Path, blocks: Sequence[Block], folder: Path) -> None:
    """Write each block of the clips prepared in `whole` as a clip of its own, in `folder`."""
    shutil.rmtree(folder, ignore_errors=True)
    for name in dict.fromkeys(block.clip for block in blocks):
        clip = PreparedClip.load(whole / name / MANIFEST)
        for number, part in enumerate(clip.parts(whole)):
            for block in (block for block in blocks if block.clip == name):
                first, last = np.searchsorted(
                    part["frame"], (block.frames.start, block.frames.stop)
                )
                rows = [
                    {key: column[n] for key, column in part.items()} for n in range(first, last)
                ]
                piece = _piece(clip, block)
                if rows:
                    rows[0]["starts"] |= not piece.part_paths(folder)
                    piece.save(folder)
                    piece.add_part(folder, number, rows, ())


def _piece(clip: PreparedClip, block: Block) -> PreparedClip:
    first = block.frames.start
    made_from = clip.made_from | {"content": digest(clip.made_from["content"], first)}
    return replace(clip, name=f"{clip.name}-{first}", split=block.split, made_from=made_from)
