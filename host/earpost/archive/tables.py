"""Writing what a scan found, in the forms that other tools read."""

import os
from collections.abc import Iterable
from datetime import tzinfo
from pathlib import Path
from typing import Literal, Unpack, get_args

from earpost.annotations import Label
from earpost.archive.hearing import ScannedRecording
from earpost.archive.scan import Scan, ScanOptions, resumable_scan
from earpost.io.audio.reading import AudioPaths, find_audio
from earpost.io.audio.recorder import read_clock
from earpost.io.labelling import DETECTIONS_SUFFIX
from earpost.io.output import full_path, is_stream
from earpost.io.overwriting import check_output
from earpost.io.results import refuse_edited, writing_results
from earpost.io.tables import Entry, Selection
from earpost.io.tables.writing import score_text, write_audacity, write_csv, write_raven
from earpost.stored_model import StoredModel
from earpost_codegen.errors import EarpostError
from earpost_codegen.image import model_id

TableFormat = Literal["raven", "csv", "raven-files", "audacity"]
COLUMNS = ("Score", "Clock Time", "Clock Source", "Detector")
#: The formats that take a table for each recording, and what each adds to the recording's name.
SUFFIXES = {"raven-files": ".earpost.selections.txt", "audacity": DETECTIONS_SUFFIX}


def detect_to_table(
    model: StoredModel,
    audio: AudioPaths,
    output: Path,
    form: TableFormat | None = None,
    **options: Unpack[ScanOptions],
) -> Scan:
    """Scan recordings and write their detections, as `earpost detect` does."""
    form = form or ("csv" if output.suffix.lower() == ".csv" else "raven")
    if form not in get_args(TableFormat):
        raise EarpostError(f"{form!r} is no format. Choose {', '.join(get_args(TableFormat))}.")
    files = find_audio(audio)
    folder = form in SUFFIXES
    if folder and len(files) > 1 and (output.is_file() or is_stream(output)):
        raise EarpostError(f"{output} is a file, but {form} needs a table for each recording.")
    if folder:
        refuse_edited(_places(output, files, form).values())
    with resumable_scan(model, files, output, folder=folder, **options) as found:
        write_detections(output, model, found, form, zone=options.get("zone"))
    return found


def write_detections(
    output: Path,
    model: StoredModel,
    found: Scan,
    form: TableFormat = "raven",
    *,
    zone: tzinfo | None = None,
) -> None:
    """Write one table, or a folder with a table for each recording.

    `zone` is that of recordings whose header and name state none.
    """
    detector = detector_name(model)
    entries = (
        Entry(
            path,
            heard.duration_s,
            list(_selections(path, heard, model.band_hz, detector, zone)),
            found.channel or 1,
        )
        for path, heard in found.heard.items()
    )
    with writing_results():
        if form not in SUFFIXES:
            check_output(output)  # again, since it may have been edited during the scan
            (write_raven if form == "raven" else write_csv)(output, entries, COLUMNS)
            return
        places = _places(output, found.heard | found.failed, form)
        refuse_edited(places.values())
        for entry in entries:
            if form == "audacity":
                write_audacity(places[entry.path], entry)
            else:
                write_raven(places[entry.path], [entry], COLUMNS)


def detector_name(model: StoredModel) -> str:
    """The cell by which a table says that earpost made it, and with which model."""
    return f"earpost {model_id(model.image):08x}"


def _places(output: Path, files: Iterable[Path], form: str) -> dict[Path, Path]:
    """Each recording's own table. For a single recording, the output may be the table itself."""
    whole = {path: full_path(path) for path in files}
    if len(whole) == 1 and (is_stream(output) or (output.suffix and not output.is_dir())):
        return dict.fromkeys(whole, output)
    top = os.path.commonpath([path.parent for path in whole.values()])
    return {path: output / f"{whole[path].relative_to(top)}{SUFFIXES[form]}" for path in whole}


def _selections(
    path: Path,
    heard: ScannedRecording,
    band_hz: tuple[float, float],
    detector: str,
    zone: tzinfo | None,
) -> Iterable[Selection]:
    clock = read_clock(path, heard.header, zone) if heard.detections else None
    for each in heard.detections:
        when = (clock.at(each.start_s), clock.source) if clock else ("", "")
        cells = dict(zip(COLUMNS, (score_text(each.score), *when, detector), strict=True))
        yield Selection(Label(each.start_s, each.end_s, each.name, *band_hz), cells)
