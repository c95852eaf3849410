"""The folder that `emag adapt` writes."""

import logging
from collections.abc import Mapping
from pathlib import Path

import yaml

from emag_ros.core.errors import EmagError
from emag_ros.core.files import new_file
from emag_ros.learning.digest import digest

_log = logging.getLogger(__name__)


class OutputFolder:
    """Names its files, and replaces only what an earlier run wrote."""

    def __init__(self, path: Path) -> None:
        self.path = path = path.resolve()
        self.detector = path / "detector.onnx"
        self.float_detector = path / "detector_float.onnx"
        self.forecaster = path / "forecaster.onnx"
        self.parameters = path / "params.yaml"
        self.report = path / "report.html"
        self.labels = path / "labels"
        self.work = path / "adapt_work"

    def claim(self) -> None:
        """Refuse a folder that holds something else."""
        ours = self.work.is_dir() or (self.labels.is_dir() and self.report.exists())
        if not ours and self.path.exists() and any(self.path.glob("[!.]*")):
            raise EmagError(f"{self.path}: it holds files that emag adapt did not write")
        self.work.mkdir(parents=True, exist_ok=True)

    def publish(self, models: Mapping[Path, Path]) -> None:
        """Copy finished models from the work folder to their names."""
        for path, source in models.items():
            self.write(path, source.read_bytes())

    def write_parameters(self, detector: Path | str, forecaster: Path | str, mounting: str) -> None:
        """Write the ROS parameter file. One that the user has added to is kept beside it."""
        sections = {
            "preprocess": {"detector_model": str(detector), "mounting": mounting},
            "forecast": {"forecast_model": str(forecaster)},
        }
        document = {f"/**/{node}": {"ros__parameters": values} for node, values in sections.items()}
        text = yaml.safe_dump(document, allow_unicode=True, sort_keys=False, width=10**6).encode()
        last = self.work / self.parameters.name
        ours = [text, last.read_bytes()] if last.exists() else [text]
        if self.parameters.exists() and self.parameters.read_bytes() not in ours:
            kept = self.parameters.with_stem(f"params-edited-{digest(self.parameters)[:6]}")
            self.parameters.replace(kept)
            _log.warning("%s had been edited, and is kept as %s", self.parameters, kept.name)
        for path in last, self.parameters:
            self.write(path, text)

    @staticmethod
    def write(path: Path, content: bytes) -> None:
        """Replace a file in one step."""
        with new_file(path, overwrite=True, keep_partial=False) as temporary:
            temporary.write_bytes(content)
