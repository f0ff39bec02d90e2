"""Holding a table's rows against its recordings. What a recording rules out is not believed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from statistics import median

from earpost.annotations import Label
from earpost.io.audio.reading import AudioInfo
from earpost.io.findings import Findings
from earpost.io.tables import Row, Table
from earpost.wording import counted
from earpost_codegen.errors import EarpostError

OVERHANG_S = 0.05  #: decoders and rounding disagree on a file's length by this much
MAX_CUT_S = 30.0  #: a call may run on into the next file, but not for longer than this
FEWEST_CYCLES = 2.0  #: a sound that is shorter than this many cycles has no frequency
#: Hardly any call lies wholly under this many hertz, so a lower number with no unit is kilohertz.
LOWEST_TOP_HZ = 15.0

RowsByRecording = dict[Path, list[Row]]


def fit_rows(
    table: Table, rows: RowsByRecording, infos: Mapping[Path, AudioInfo], findings: Findings
) -> None:
    """Correct `rows` in place, so that each lies inside its recording in time and in frequency.

    `infos` describes the readable recordings, in the order of their folders. It must hold those
    of `rows`, and for a table whose times may run on, the others beside them.
    """
    if may_run_on(table):
        _restart_times(table, rows, infos, findings)
    scale = _band_scale(table, rows, infos)
    if scale != 1:
        unit = "kHz" if scale > 1 else "Hz"
        findings.notes.append(f"{table.path}: read its frequencies as {unit}, to fit its calls.")
    ruled_out = 0
    for path, own in rows.items():
        own[:] = _inside(table, own, path, infos[path].duration_s, findings)
        top_hz = infos[path].rate_hz / 2
        for index, row in enumerate(own):
            label = row.label
            if label.high_hz is None or (scale == 1 and _fits(label, 1, top_hz)):
                continue
            low_hz, high_hz = (label.low_hz or 0) * scale, min(label.high_hz * scale, top_hz)
            label = replace(label, low_hz=round(low_hz, 6), high_hz=round(high_hz, 6))
            if low_hz >= high_hz or not _fits(label, 1, top_hz):
                label = replace(label, low_hz=None, high_hz=None)
                ruled_out += 1
            own[index] = row._replace(label=label)
    if ruled_out:
        findings.notes.append(
            f"{table.path}: ignored the frequencies of {counted(ruled_out, 'label')}, which the"
            " sample rate or the label's length rules out."
        )


def may_run_on(table: Table) -> bool:
    """Raven counts time through a whole sequence of files, and File Offset is optional."""
    return table.kind == "Raven" and table.names_files and "offset" not in table.headings


def _fits(label: Label, scale: float, top_hz: float) -> bool:
    high_hz, length_s = (label.high_hz or 0) * scale, label.end_s - label.start_s
    return high_hz <= top_hz and (not length_s or high_hz * length_s >= FEWEST_CYCLES)


def _band_scale(table: Table, rows: RowsByRecording, infos: Mapping[Path, AudioInfo]) -> float:
    """The likeliest factor, of 1, 1000 and 1/1000, under which most of the bands are possible."""
    boxes = [
        (row.label, infos[path].rate_hz * 0.55)  # A box may be drawn a little over the top.
        for path, own in rows.items()
        for row in own[:20]
        if row.label.high_hz
    ]
    if not boxes:
        return 1
    scales = [1, 1e-3] if table.band_unit == "khz" else [1, 1e3]
    if not table.band_unit and median(label.high_hz or 0 for label, _ in boxes) < LOWEST_TOP_HZ:
        scales.reverse()
    for scale in scales:
        if 2 * sum(_fits(label, scale, top_hz) for label, top_hz in boxes) > len(boxes):
            return scale
    return 1


def _restart_times(
    table: Table, rows: RowsByRecording, infos: Mapping[Path, AudioInfo], findings: Findings
) -> None:
    """Count times from each file's start, if they run on and only one sequence of files fits.

    The table does not list the files that hold no call, so the sequence may be the files that it
    names or all those in their folders.
    """
    if len(rows) < 2:
        return
    firsts = {path: min(row.label.start_s for row in own) for path, own in rows.items()}
    lasts = {path: max(row.label.start_s for row in own) for path, own in rows.items()}
    named = sorted(rows, key=firsts.__getitem__)

    def beginnings(sequence: Sequence[Path]) -> list[float]:
        starts = accumulate((infos[path].duration_s for path in sequence), initial=0.0)
        by_path = dict(zip(sequence, starts, strict=False))
        return [by_path[path] for path in named]

    def fits(starts: Iterable[float]) -> bool:
        return all(
            start - 1e-3 <= firsts[path] and lasts[path] < start + infos[path].duration_s
            for path, start in zip(named, starts, strict=True)
        )

    afresh = [0.0] * len(named)
    readings = set(map(tuple, filter(fits, [afresh, beginnings(named), beginnings(list(infos))])))
    if len(readings) > 1:
        raise EarpostError(
            f"{table.path}: its times may run on through several files, and it has no File Offset"
            " column. Add that measurement in Raven."
        )
    if readings - {tuple(afresh)}:
        findings.notes.append(f"{table.path}: its times run on through its files, in their order.")
        for path, by_s in zip(named, readings.pop(), strict=True):
            rows[path] = [row._replace(label=_earlier(row.label, by_s)) for row in rows[path]]


def _earlier(label: Label, by_s: float) -> Label:
    start_s, end_s = (max(0.0, round(time - by_s, 9)) for time in label.span)
    return replace(label, start_s=start_s, end_s=end_s)


def _inside(
    table: Table, rows: list[Row], path: Path, end_s: float, findings: Findings
) -> list[Row]:
    """The rows cut at the recording's end. One that lies well past it is a fault."""
    kept, late = [], []
    for row in rows:
        label = row.label
        if table.by_recording:
            kept.append(row._replace(label=replace(label, end_s=end_s)))
        elif label.end_s <= end_s:
            kept.append(row)
        elif label.start_s > end_s or (label.end_s > end_s + MAX_CUT_S and not row.review):
            late.append(row)
        else:
            if label.end_s > end_s + OVERHANG_S and not (row.verdict or table.partial):
                findings.lose(
                    f"{table.path} line {row.line}: ends at {label.end_s:.1f} s, past the end of"
                    f" {path.name} ({end_s:.1f} s), and was cut there."
                )
            kept.append(row._replace(label=replace(label, end_s=end_s)))
    if late:
        question = "Are its times seconds from the start of that file? If not, give their unit"
        question += " in the heading, as in `start (ms)`."
        if table.kind == "Raven" and "offset" not in table.headings:
            question = "Is this a multi-file table without a File Offset column?"
        findings.faults.append(
            f"{table.path} line {late[0].line}: ends at {late[0].label.end_s:.1f} s, but"
            f" {path.name} lasts {end_s:.1f} s. {question}"
        )
    return kept
