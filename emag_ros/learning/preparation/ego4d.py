"""Ego4D's benchmark of future hand positions, `fho_hands`."""

import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from emag_ros.core.errors import EmagError
from emag_ros.learning.preparation.annotations import check_found
from emag_ros.learning.preparation.clips import Clip

_RATE = 30


def read_ego4d(path: Path, split: str, videos: Mapping[str, Path]) -> list[Clip]:
    """Make a clip of each of Ego4D's that is there, or else of the full video that holds it.

    Each action with a `pre_45` key frame is a sample, observed up to the frame before that one.
    As in the paper, the truth is the detector's, and the annotated points are not read.
    """
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    missing = set()
    try:
        for clip in json.loads(path.read_bytes())["clips"]:
            whole, own = clip["video_uid"].lower(), clip["clip_uid"].lower()
            video, counter = (own, "clip_frame") if own in videos else (whole, "frame")
            keys = [action["pre_45"] for action in clip["frames"] if action.get("pre_45")]
            if video not in videos:
                missing.add(own)
            elif keys:
                samples[video, whole] += [(int(key[counter]) - 1) / _RATE for key in keys]
    except KeyError as error:
        raise EmagError(f"{path}: not an fho_hands file: {error} is missing") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise EmagError(f"{path}: not an fho_hands file: {error}") from error
    check_found(path, len(samples), missing)
    return [
        Clip(f"{split}__{video}", videos[video], split, whole, samples=tuple(sorted(times)))
        for (video, whole), times in samples.items()
    ]
