"""Labelled stills, read from and written to COCO files."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import extents
from emag_ros.core.errors import EmagError

CATEGORIES = ("left_hand", "right_hand", "other_hand", "held_object")
LEFT_HAND, RIGHT_HAND, OTHER_HAND, HELD_OBJECT = range(len(CATEGORIES))


@dataclass(frozen=True)
class Still:
    """One image file and what is in it."""

    path: Path
    boxes: Array  # (N, 4) pixels
    labels: Array  # (N,) indices into CATEGORIES
    objects_labelled: bool = True  # false: a missing object means nothing
    others_labelled: bool = True  # likewise for other people's hands
    group: str = ""  # stills of one group look alike, and are sampled less for it

    def read(self) -> Array:
        """The picture, BGR."""
        image = cv2.imread(str(self.path))
        if image is None:
            raise EmagError(f"{self.path}: not an image that can be read")
        return image


def save_still(path: Path, image: Array, hands: Array, objects: Array, group: str = "") -> Still:
    """Write a picture whose left and right hand (2, 4) and objects (N, 4) are NaN where absent."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".jpg", image)[1].tobytes())
    boxes = np.vstack([hands, objects])
    labels = np.array([LEFT_HAND, RIGHT_HAND] + [HELD_OBJECT] * len(objects))
    present = ~np.isnan(boxes[:, 0])
    return Still(path, boxes[present], labels[present], others_labelled=False, group=group)


def read_coco(path: Path, image_folder: Path | None = None) -> list[Still]:
    """Read a COCO file. Its images lie in `image_folder`, or else in a usual place beside it."""
    try:
        stills = _parse(json.loads(path.read_bytes()), path, image_folder)
    except KeyError as error:
        raise EmagError(f"{path}: not a COCO file: {error} is missing") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise EmagError(f"{path}: not a COCO file: {error}") from error
    for still in stills:
        if not still.path.is_file():
            raise EmagError(f"{path}: it lists {still.path}, which does not exist")
    return stills


def _parse(document: dict[str, Any], path: Path, image_folder: Path | None) -> list[Still]:
    names = {entry["id"]: _plain(entry["name"]) for entry in document["categories"]}
    if not {"left_hand", "right_hand"} <= set(names.values()):
        raise EmagError(
            f"{path}: it needs categories named left_hand and right_hand, "
            f"and has: {', '.join(names.values())}"
        )
    if not document["images"]:
        raise EmagError(f"{path}: it lists no images")

    rows: dict[Any, list[list[float]]] = {image["id"]: [] for image in document["images"]}
    for annotation in document["annotations"]:
        name = names[annotation["category_id"]]
        x, y, width, height = map(float, annotation["bbox"])
        if not np.isfinite([x, y, width, height]).all():
            raise EmagError(f"{path}: a bbox is {annotation['bbox']}: it must be four numbers")
        if name in CATEGORIES and width > 0 and height > 0:
            rows[annotation["image_id"]].append(
                [x, y, x + width, y + height, CATEGORIES.index(name)]
            )

    files = [image["file_name"].replace("\\", "/") for image in document["images"]]
    usual = [path.parent / name for name in ("", "images", "stills")]
    folder = image_folder or next((f for f in usual if (f / files[0]).exists()), path.parent)
    stills = []
    for image, file in zip(document["images"], files, strict=True):
        table = np.array(rows[image["id"]], np.float32).reshape(-1, 5)
        stills.append(
            Still(
                folder / file,
                table[:, :4],
                table[:, 4].astype(int),
                "held_object" in names.values() and image.get("objects_labelled", True),
                "other_hand" in names.values() and image.get("others_labelled", True),
                image.get("group", ""),
            )
        )
    return stills


def _plain(category: str) -> str:
    """'Left hand' and 'left-hand' are left_hand."""
    return "_".join(category.lower().replace("-", " ").split())


def coco_text(stills: Iterable[Still], folder: Path) -> str:
    """The COCO file for model-labelled stills that lie below `folder`."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, still in enumerate(stills, start=1):
        height, width = still.read().shape[:2]
        images.append(
            {
                "id": image_id,
                "file_name": still.path.relative_to(folder).as_posix(),
                "width": width,
                "height": height,
                "labelled_by": "model",
                "objects_labelled": still.objects_labelled,
                "others_labelled": still.others_labelled,
                "group": still.group,
            }
        )
        for box, label in zip(still.boxes, still.labels, strict=True):
            bbox = [round(float(value), 1) for value in (*box[:2], *extents(box))]
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": int(label) + 1,
                    "bbox": bbox,
                    "area": round(bbox[2] * bbox[3]),
                    "iscrowd": 0,
                }
            )
    categories = [{"id": index + 1, "name": name} for index, name in enumerate(CATEGORIES)]
    return json.dumps({"images": images, "annotations": annotations, "categories": categories})
