"""Classifying many files, into a table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from earpost.detection.clips import ClipNamer, Verdict
from earpost.io.audio import quality
from earpost.io.audio.reading import AudioPaths, find_audio, probe
from earpost.io.overwriting import check_output
from earpost.io.results import writing_results
from earpost.io.tables.writing import score_text, spreadsheet_text, write_rows
from earpost.parallel import in_parallel
from earpost.scoring.validation import ClassifierValidation
from earpost.stored_model import StoredModel
from earpost.wording import counted, some
from earpost_codegen.errors import EarpostError


@dataclass(frozen=True)
class ClassifiedClips:
    verdicts: Mapping[Path, Verdict]
    failures: tuple[str, ...]
    remarks: tuple[str, ...]  #: reasons to doubt some of the verdicts

    def __str__(self) -> str:
        counts = Counter(verdict.label for verdict in self.verdicts.values())
        shares = ", ".join(f"{count} {label}" for label, count in sorted(counts.items()))
        return f"{counted(len(self.verdicts), 'clip')}: {shares}"


def classify_files(
    model: StoredModel, files: Sequence[Path], *, channel: int | None = None
) -> ClassifiedClips:
    classifier = ClipNamer(model)

    def attempt(path: Path) -> Verdict | str:
        try:
            return classifier.file(path, channel=channel)
        except EarpostError as error:
            return str(error)

    results = dict(zip(files, in_parallel(attempt, files, "Classifying"), strict=True))
    verdicts = {path: result for path, result in results.items() if isinstance(result, Verdict)}
    failures = tuple(result for result in results.values() if isinstance(result, str))
    if failures and not verdicts:
        raise EarpostError(failures[0])
    remarks = []
    estimate = isinstance(model.validation, ClassifierValidation) and model.validation.estimate
    if estimate and not estimate.better_than_chance:
        remarks.append("In validation this model was no better than chance.")
    if empty := [path for path, v in verdicts.items() if not v.score and v.label in model.classes]:
        remarks.append(
            f"Heard no call in {some(empty)}: each has the nearest label and a score of 0."
        )
    infos = {path: probe(path) for path in verdicts}
    remarks += quality.gather({path: quality.remarks(info) for path, info in infos.items()})
    if slow := [path for path, info in infos.items() if info.rate_hz / 2 < model.band_hz[1]]:
        remarks.append(
            f"The model listens up to {model.band_hz[1]:g} Hz, beyond the reach of {some(slow)}."
        )
    return ClassifiedClips(verdicts, failures, tuple(remarks))


def classify_to_table(
    model: StoredModel, audio: AudioPaths, output: Path, *, channel: int | None = None
) -> ClassifiedClips:
    """Classify clips and write a row for each, as `earpost classify` does."""
    files = find_audio(audio)
    check_output(output, files)
    table = classify_files(model, files, channel=channel)
    rows = (
        [
            spreadsheet_text(file.as_posix()),
            spreadsheet_text(verdict.label),
            score_text(verdict.score),
        ]
        for file, verdict in table.verdicts.items()
    )
    with writing_results():
        write_rows(output, [["file", "label", "score"], *rows])
    return table
