"""What earpost understands of a recording, table, folder or model, and what is wrong with it."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Unpack

from earpost.annotations import Label, total_s
from earpost.boards.images import is_exported, read_exported
from earpost.io.audio import quality
from earpost.io.audio.reading import AudioInfo, is_audio, probe
from earpost.io.audio.recorder import read_clock
from earpost.io.dataset import FolderContents, read_folder
from earpost.io.table_files import TABLE_SUFFIXES
from earpost.io.tables import TableOptions, read_labels
from earpost.io.tables.groups import read_groups
from earpost.model import load_model
from earpost.progress import progress
from earpost.reports.thresholds import thresholds_text
from earpost.scoring.validation import to_stored
from earpost.stored_model import SUFFIX, StoredModel
from earpost.wording import counted, length, some
from earpost_codegen.errors import EarpostError
from earpost_sim import kernel

FEW_LABELS = 10
SHOWN_ROWS = 3
SHOWN_ROLES = (
    *("folder", "file", "path", "offset", "start", "end", "duration", "low", "high"),
    *("label", "guess", "classes", "verdict", "score"),
)


@dataclass(frozen=True)
class Inspection:
    path: str
    kind: str
    facts: dict[str, str]
    problems: list[str] = field(default_factory=list)  #: these stop or spoil training
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        width = max(map(len, self.facts), default=0)
        lines = [f"{self.path}: {self.kind}"]
        lines += [f"  {name:{width}}  {value}" for name, value in self.facts.items()]
        for title, found in (("Problems", self.problems), ("Notes", self.notes)):
            lines += [title, *(f"  - {line}" for line in found)] if found else []
        return "\n".join(lines)


def inspect(
    path: str | Path, *, model: StoredModel | None = None, **options: Unpack[TableOptions]
) -> Inspection:
    """How earpost reads a recording, a table, a folder, a model or an exported image.

    Recordings are checked against the band of `model`, or else against the band of their labels.
    """
    path = Path(path)
    band_hz = model.band_hz if model else None
    if is_exported(path):
        return Inspection(str(path), "exported image", read_exported(path).facts())
    if path.is_dir():
        found = read_folder(path, **options)
        return Inspection(str(path), "folder", *_data(found, found.audio, band_hz))
    if path.name.lower() == "groups.csv":
        pairs = read_groups(path)
        facts = {"recordings": str(len(pairs)), "groups": str(len({group for _, group in pairs}))}
        return Inspection(str(path), "groups", facts)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return _table(path, band_hz, options)
    if is_audio(path):
        return _recording(path, band_hz)
    if not path.exists() and (path.suffix or len(path.parts) > 1):
        raise EarpostError(f"{path}: no such file or folder.")
    if not path.exists() or path.suffix == SUFFIX or zipfile.is_zipfile(path):
        return Inspection(str(path), "model", model_facts(load_model(path)))
    try:
        return _recording(path, band_hz)
    except EarpostError:
        return _table(path, band_hz, options)


def _recording(path: Path, band_hz: quality.Band | None) -> Inspection:
    info = probe(path)
    levels, clock = quality.measure(path, info), read_clock(path, info.header)
    facts = {
        "format": f"{info.format}, {info.rate_hz} Hz, {counted(info.channels, 'channel')}",
        "length": f"{info.duration_s:.3f} s ({counted(info.frames, 'sample')})",
        "start": f"{clock.start.isoformat(' ')} ({clock.source})" if clock else "unknown",
        "band": "{:g}-{:g} Hz".format(*quality.passband_hz(info)),
    }
    if info.damaged:
        lost_s = total_s(info.damaged)
        facts["damaged"] = f"{length(lost_s)}, in {counted(len(info.damaged), 'place')}"
    elif info.recorded is not None:
        kept_s = total_s(info.recorded)
        facts["triggered"] = f"{length(kept_s)} kept, in {counted(len(info.recorded), 'piece')}"
    if levels.rms_db is not None:
        facts["level"] = f"{levels.rms_db:.1f} dBFS RMS, {levels.clipped_share:.2%} at full scale"
    problems = quality.problems(info, levels, band_hz)
    return Inspection(str(path), "recording", facts, problems, quality.remarks(info))


def _table(path: Path, band_hz: quality.Band | None, options: TableOptions) -> Inspection:
    if not path.exists():
        raise EarpostError(f"{path}: no such file or folder.")
    found = read_folder(path, **options)
    table = found.tables[0] if found.tables else read_labels(path, **options)
    facts = {"rows": f"{len(table.rows):,}"}
    if table.headings:
        used = (role for role in SHOWN_ROLES if role in table.headings)
        facts["columns"] = ", ".join(f"{role} = {table.headings[role]!r}" for role in used)
    if table.names_files:
        facts["names"] = counted(len({row.file for row in table.rows}), "recording")
    for row in table.rows[:SHOWN_ROWS]:
        times = "" if table.by_recording else "{:.3f}-{:.3f} s".format(*row.label.span)
        cells = (row.file, times, row.label.name)
        facts[f"line {row.line}"] = "  ".join(filter(None, (*cells, row.verdict)))
    if not found.dataset.recordings and not table.by_recording:
        facts |= _classes(row.label for row in table.rows if row.verdict in ("", "accepted"))
    matched = [recording.path for recording in found.dataset.recordings]
    more, problems, notes = _data(found, matched, band_hz)
    facts["audio found"] = more.pop("recordings")
    facts |= {name: value for name, value in more.items() if name != "tables"}
    return Inspection(str(path), f"{table.kind} table", facts, problems, notes)


def _classes(labels: Iterable[Label]) -> dict[str, str]:
    lengths = defaultdict(list)
    for label in labels:
        lengths[label.name].append(label.end_s - label.start_s)
    facts = {}
    for name, own in sorted(lengths.items()):
        spread = f"{min(own):.2f} to {max(own):.2f} s, median {median(own):.2f} s"
        facts[f"class {name!r}" if name else "no class"] = f"{counted(len(own), 'label')}, {spread}"
    return facts


def _data(
    found: FolderContents, audio: Sequence[Path], band_hz: quality.Band | None
) -> tuple[dict[str, str], list[str], list[str]]:
    dataset = found.dataset
    labels = [label for recording in dataset.recordings for label in recording.labels]
    edges = [(label.low_hz or 0.0, label.high_hz) for label in labels if label.high_hz]
    if edges and not band_hz:
        band_hz = median(low for low, _ in edges), median(high for _, high in edges)
    infos: dict[Path, AudioInfo] = {}
    spoilt, problems = {}, [*found.faults, *found.lost]
    for path in progress(audio, "Measuring"):
        try:
            info = probe(path)
            spoilt[path] = quality.problems(info, quality.measure(path, info), band_hz)
            infos[path] = info
        except EarpostError as error:
            problems.append(str(error))
    unread = {*problems, *(f"Left out {problem}" for problem in problems)}
    notes = [note for note in dataset.notes if note not in unread]
    notes += quality.gather({path: quality.remarks(info) for path, info in infos.items()})
    problems += quality.gather(spoilt)

    facts = {"recordings": f"{len(infos):,}, {length(sum(i.duration_s for i in infos.values()))}"}
    if infos:
        rates = sorted({info.rate_hz for info in infos.values()})
        facts["sample rates"] = ", ".join(f"{rate} Hz" for rate in rates)
    facts["tables"] = some(table.path.name for table in found.tables) or "none"
    if dataset.clips and not found.tables:
        facts["tables"] = "none: each folder is a class of clips"
    groups = len({recording.group for recording in dataset.recordings})
    facts["for training"] = (
        f"{counted(len(dataset.recordings), 'recording')} in {counted(groups, 'group')}"
    )
    if rejected := sum(len(recording.rejected) for recording in dataset.recordings):
        facts["rejected on review"] = f"{rejected:,}"
    if unjudged := sum(row.verdict == "unjudged" for each in found.tables for row in each.rows):
        facts["unjudged or unsure"] = f"{unjudged:,}"
    if quiet := sum(not each.labels and each.checked is None for each in dataset.recordings):
        facts["background"] = counted(quiet, "recording")
    if band_hz:
        facts["band checked"] = "{:g}-{:g} Hz".format(*band_hz)
    for name in dataset.classes:
        if (count := sum(label.name == name for label in labels)) < FEW_LABELS:
            notes.append(f"{name!r} has only {counted(count, 'label')}: too few to train on well.")
    if infos and not found.tables and not groups and not found.faults:
        notes.append("Nothing is labelled.")
    if groups == 1 and labels:
        notes.append(
            "All the labels come from one recording or group. Training can use them, but its"
            " estimate will not show how the model does elsewhere."
        )
    return facts | _classes(labels), problems, notes


def model_facts(model: StoredModel) -> dict[str, str]:
    facts = {"classes": ", ".join(model.classes), "band": "{:g}-{:g} Hz".format(*model.band_hz)}
    if model.image:
        info = kernel.inspect(model.image)
        facts |= {
            "id": f"{info.model_id:08x}",
            "stages": " > ".join(record.kind for record in model.integer.records),
            "capture rate": f"{info.rate_hz} Hz",
            "size": f"{info.image_bytes:,} bytes of flash, {info.memory_bytes:,} bytes of RAM",
            "cycles": f"{info.cycles_per_second:,} a second on a Cortex-M0+ (estimated)",
        }
        if info.threshold_q16:
            facts["threshold"] = thresholds_text(model)
    figures = [
        f"{name.replace('_', ' ')} {value if isinstance(value, str) else round(value, 3)}"
        for name, value in to_stored(model.validation).items()
        if isinstance(value, int | float | str)
    ]
    return facts | {"validation": ", ".join(figures) or "none"}
