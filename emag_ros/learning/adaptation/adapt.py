"""The steps of adapting, in order. Each keeps its work under a name made from its inputs' content.

So the same command resumes where it stopped, and after a correction redoes only what depends on it.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import torch
from tqdm import tqdm

from emag_ros.forecasting.prediction import SHIPPED_FORECASTER
from emag_ros.learning.adaptation.comparison import compare_detectors, compare_forecasters
from emag_ros.learning.adaptation.folder import OutputFolder
from emag_ros.learning.adaptation.holdout import HELD_OUT, Block, cut_blocks, cut_prepared
from emag_ros.learning.adaptation.labels import LabelStore
from emag_ros.learning.adaptation.progress import Progress
from emag_ros.learning.adaptation.report import Report
from emag_ros.learning.detection.label import label_clip
from emag_ros.learning.detection.quantise import QuantisationError, quantise
from emag_ros.learning.detection.scoring import Finder, finder
from emag_ros.learning.detection.stills import Still, TrainingData
from emag_ros.learning.detection.teacher_labels import TeacherLabeller, load_teacher
from emag_ros.learning.detection.train import train_detector
from emag_ros.learning.digest import digest
from emag_ros.learning.export import export
from emag_ros.learning.forecast.train import Splits, train_forecaster
from emag_ros.learning.preparation.clips import Clip
from emag_ros.learning.preparation.prepare import prepare
from emag_ros.learning.preparation.prepare_clip import Options
from emag_ros.learning.training.recipes import AdaptRecipe, DetectorRecipe, ForecasterRecipe
from emag_ros.perception.shipped import detector_path, float_detector_path
from emag_ros.recordings.reader import open_recording

# As in config/training/forecaster.yaml, but for the length, which is for hours of footage.
_FORECASTER = ForecasterRecipe(
    without=("objects", "appearance", "scene_flow"), box_noise=0.04, area_weight=0.04
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Adaptation:
    """One run of `emag adapt`."""

    folder: OutputFolder
    recipe: AdaptRecipe = field(default_factory=AdaptRecipe)
    reading: Options = field(default_factory=Options)
    cores: int = 1
    open_terms: bool = False  # use no weights of ours but the teacher's head

    def run(self, clips: Sequence[Clip]) -> Report:
        """Label, train, compare, and write the models, the parameter file and the report."""
        frames = sum(map(self._frame_count, clips))  # which refuses a bad recording at once
        self.folder.claim()
        torch.set_num_threads(self.cores)
        progress = self._progress(frames)
        progress.next()
        shipped = None if self.open_terms else finder(load_teacher("fast", "cpu"))
        clips, blocks = self._label(clips, shipped)
        training = [still for block in blocks if block.split != HELD_OUT for still in block.stills]
        held_out = [block.stills for block in blocks if block.split == HELD_OUT]

        progress.next()
        for_gpu, for_cpu = self._train_detector(training)
        adapted = finder(load_teacher(for_cpu, "cpu"))
        detector, worst = compare_detectors(shipped, adapted, held_out)

        progress.next()
        prepared = self._prepare(clips, blocks, for_cpu if detector.is_recommended else "fast")
        progress.next()
        model = self._train_forecaster(prepared)
        before = "hold" if self.open_terms else "default"
        forecaster = compare_forecasters(before, model, prepared)

        folder = self.folder
        folder.publish({folder.detector: for_cpu, folder.float_detector: for_gpu})
        folder.publish({folder.forecaster: model})
        folder.write_parameters(
            folder.detector if detector.is_recommended else "",
            folder.forecaster if forecaster.is_recommended else before,
            self.reading.mounting,
        )
        scored = [still for block in held_out for still in block]
        report = Report(
            detector, forecaster, training, scored, worst, adapted, folder.parameters, folder.labels
        )
        folder.write(folder.report, report.html().encode(errors="replace"))
        return report

    def _frame_count(self, clip: Clip) -> int:
        with open_recording(clip.path, self.reading.topic, self.reading.fps) as recording:
            return recording.frame_count or 0

    def _progress(self, frames: int) -> Progress:
        stills = round(frames / 30 * self.recipe.rate)
        return Progress(
            {
                "labelling": 0.002 * frames + (0.3 if self.open_terms else 0.06) * stills,
                "training the detector": 50 + 0.2 * self._detector_recipe(stills).steps,
                "following the hands through the footage": 5 + 0.005 * frames,
                "training the forecaster": 25 + 0.06 * self._forecaster_recipe().steps,
            }
        )

    def _label(
        self, clips: Sequence[Clip], student: Finder | None
    ) -> tuple[list[Clip], list[Block]]:
        """The clips under names that tell their content, and their blocks with the corrections."""
        reading, rate = self.reading, self.recipe.rate
        choice = "teacher" if self.open_terms else self.recipe.teacher
        teacher = cache(partial(load_teacher, choice, reading.device))
        store = LabelStore(self.folder.labels, self.folder.work / "labels")

        def label(clip: Clip) -> Iterator[Still]:
            labeller = TeacherLabeller(teacher(), rate, reading.mounting)
            with open_recording(clip.path, reading.topic, reading.fps) as recording:
                frames = tqdm(
                    recording, clip.name, recording.frame_count, leave=False, disable=None
                )
                yield from label_clip(clip, frames, labeller, store.folder, student)

        teacher_file = Path(choice) if Path(choice).is_file() else choice
        how = teacher_file, rate, reading.mounting, reading.topic, reading.fps
        distinct: dict[str, Clip] = {}
        for clip in clips:  # a copy could be both trained on and held out
            if (first := distinct.setdefault(digest(clip.path, how), clip)) is not clip:
                _log.warning("%s is a copy of %s, and is left out", clip.path, first.path)
        clips = [replace(clip, name=f"{clip.name}-{key[:6]}") for key, clip in distinct.items()]
        originals = {clip.name: store.originals(clip.name, partial(label, clip)) for clip in clips}
        store.offer(originals)
        stills = store.corrected([still for own in originals.values() for still in own])
        return clips, [
            replace(block, stills=[stills[s.path] for s in block.stills if s.path in stills])
            for block in cut_blocks(clips, originals, rate)
        ]

    def _detector_recipe(self, stills: int) -> DetectorRecipe:
        usual = 4000 if self.open_terms else min(max(stills, 400), 1500)
        return DetectorRecipe(
            steps=self.recipe.detector_steps or usual,
            learning_rate=2e-3 if self.open_terms else 5e-4,
            freeze_stem=not self.open_terms,
            smallest_zoom=0.8,
            # The cell's own gloves and colours are what there is to learn.
            recoloured_share=0.15,
            grey_share=0.05,
            rendered_share=0,
            object_weight=1,
            checkpoint_every=100,
        )

    def _train_detector(self, stills: Sequence[Still]) -> tuple[Path, Path]:
        """The float model's file, and the INT8 one's."""
        recipe = self._detector_recipe(len(stills))
        start = None if self.open_terms else float_detector_path("fast")
        run = self.folder.work / f"detector-{digest(stills, recipe, start)}"
        for_gpu, for_cpu = run / "float.onnx", run / "int8.onnx"
        if not for_gpu.exists():
            train_detector(TrainingData([stills]), [], recipe, run, start)
            export(run, for_gpu, {})
        if not for_cpu.exists():
            try:
                quantise(for_gpu, for_cpu, stills)
            except QuantisationError as error:
                _log.warning("%s, so the detector stays float, which is slower", error)
                return for_gpu, for_gpu
        return for_gpu, for_cpu

    def _prepare(
        self, clips: Sequence[Clip], blocks: Sequence[Block], detector: Path | str
    ) -> Path:
        """The folder of the blocks, as this detector sees them."""
        model = detector_path(detector, "cpu")
        whole = self.folder.work / f"prepared-{digest(model)}"
        prepare(clips, whole, replace(self.reading, detector_model=model, device="cpu"), self.cores)
        cut_prepared(whole, blocks, self.folder.work / "blocks")
        return self.folder.work / "blocks"

    def _forecaster_recipe(self) -> ForecasterRecipe:
        recipe = _FORECASTER.updated({} if self.open_terms else ForecasterRecipe.for_fine_tuning)
        return replace(recipe, steps=self.recipe.forecaster_steps or recipe.steps)

    def _train_forecaster(self, prepared: Path) -> Path:
        recipe, start = self._forecaster_recipe(), None if self.open_terms else SHIPPED_FORECASTER
        splits = Splits([prepared])
        content = splits.training.totals, splits.held_out.totals
        run = self.folder.work / f"forecaster-{digest(content, recipe, start)}"
        if not (model := run / "forecaster.onnx").exists():
            train_forecaster(splits, recipe, run, start)
            export(run, model, {})
        return model
