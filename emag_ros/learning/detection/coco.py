"""Reads and writes labelled stills as COCO files."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from emag_ros.core.boxes import extents
from emag_ros.core.errors import EmagError
from emag_ros.learning.detection.stills import CATEGORIES, UNSIDED_HAND, Still

_ANSWERS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def read_coco(path: Path, image_folder: Path | None = None, *, sided: bool = True) -> list[Still]:
    """Read a COCO file. Its images lie in `image_folder`, or else in a usual place beside it.

    Unless it is `sided`, every box is taken for a hand, whatever its category.
    """
    try:
        return _parse(json.loads(path.read_bytes()), path, image_folder, sided)
    except EmagError as error:
        raise EmagError(f"{path}: {error}") from error
    except KeyError as error:
        raise EmagError(f"{path}: not a COCO file: {error} is missing") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise EmagError(f"{path}: not a COCO file: {error}") from error


def _parse(
    document: dict[str, Any], path: Path, image_folder: Path | None, sided: bool
) -> list[Still]:
    names = {key: _plain(entry["name"]) for key, entry in _by_id(document, "categories").items()}
    if sided and not {"left_hand", "right_hand"} <= set(names.values()):
        raise EmagError(
            "it needs categories named left_hand and right_hand, "
            f"and has: {', '.join(names.values())}"
        )
    if not (images := _by_id(document, "images")):
        raise EmagError("it lists no images")

    rows: dict[str, list[list[float]]] = {key: [] for key in images}
    for annotation in document["annotations"]:
        image, category = str(annotation["image_id"]), str(annotation["category_id"])
        if image not in images or category not in names:
            raise EmagError(f"a box has image {image} and category {category}: one is not listed")
        x, y, width, height = map(float, annotation["bbox"])
        if not np.isfinite([x, y, width, height]).all():
            raise EmagError(f"a bbox is {annotation['bbox']}: it must be four numbers")
        if (names[category] in CATEGORIES or not sided) and width > 0 and height > 0:
            label = CATEGORIES.index(names[category]) if sided else UNSIDED_HAND
            rows[image].append([x, y, x + width, y + height, label])

    files = [image["file_name"].replace("\\", "/") for image in images.values()]
    usual = [path.parent / name for name in ("", "images", "stills", path.stem)]
    folder = image_folder or next((f for f in usual if (f / files[0]).exists()), path.parent)
    return [
        _still(folder / file, image, rows[key], set(names.values()))
        for (key, image), file in zip(images.items(), files, strict=True)
    ]


def _by_id(document: dict[str, Any], section: str) -> dict[str, dict[str, Any]]:
    """Ids are compared as text, since editors write 7 in one place and "7" in another."""
    for key, count in Counter(str(entry["id"]) for entry in document[section]).items():
        if count > 1:
            raise EmagError(f"{count} {section} have the id {key}, so their boxes are mixed up")
    return {str(entry["id"]): entry for entry in document[section]}


def _still(path: Path, image: dict[str, Any], rows: list[list[float]], names: set[str]) -> Still:
    table = np.array(rows, np.float32).reshape(-1, 5)
    tags = image.get("tags") or []
    if not 0 < (weight := float(image.get("weight", 1))) < np.inf:
        raise EmagError(f"the weight of {path.name} is {weight}: it must be above 0")
    return Still(
        path,
        table[:, :4] * _scale(path, image),
        table[:, 4].astype(int),
        "held_object" in names and _flag(image, "objects_labelled"),
        "other_hand" in names and _flag(image, "others_labelled"),
        str(image.get("group") or ""),
        weight,
        tuple(map(str, tags.split(";") if isinstance(tags, str) else tags)),
    )


def _scale(path: Path, image: dict[str, Any]) -> float:
    """From the pixels in which the boxes were drawn to those of a file that was resized since."""
    stored, (width, height) = _sizes(path)
    listed = float(image.get("width") or width), float(image.get("height") or height)
    if abs(listed[1] * width / listed[0] - height) <= 1 + height / 200:
        return width / listed[0]
    cause = "its EXIF orientation turns it to" if listed == stored else "the file is"
    raise EmagError(
        f"it lists {path} as {listed[0]:g} × {listed[1]:g}, and {cause} {width} × {height}; "
        "label the pictures as they are now"
    )


def _sizes(path: Path) -> tuple[tuple[int, int], tuple[int, int]]:
    """A picture's width and height as stored, and as shown."""
    if not path.is_file():
        raise EmagError(f"it lists {path}, which does not exist")
    try:
        with Image.open(path) as image:
            # Asking a PNG for EXIF that it lacks would decode all of it.
            exif = image.getexif() if "exif" in image.info else {}
            turned = exif.get(ExifTags.Base.Orientation, 1) > 4
            return image.size, image.size[::-1] if turned else image.size
    except (OSError, Image.DecompressionBombError) as error:
        raise EmagError(f"{path} is not an image that can be read") from error


def _flag(image: dict[str, Any], name: str) -> bool:
    value = image.get(name, True)
    if (answer := _ANSWERS.get(str(value).strip().lower())) is None:
        raise EmagError(f"{name} is {value!r}: it must be true or false")
    return answer


def _plain(category: str) -> str:
    """'Left hand' and 'left-hand' are left_hand."""
    return "_".join(category.lower().replace("-", " ").split())


def coco_text(stills: Iterable[Still], folder: Path) -> str:
    """The COCO file for model-labelled stills that lie below `folder`."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, still in enumerate(stills, start=1):
        width, height = _sizes(still.path)[1]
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
                "weight": still.weight,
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
