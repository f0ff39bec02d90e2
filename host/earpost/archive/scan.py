"""Running a detector over a whole archive, so that each second is heard or named as not heard."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import TypedDict, Unpack

from earpost.archive.checkpoint import SURVEY_CHECKPOINT, Checkpoint
from earpost.archive.hearing import ScannedRecording, finish_long_sounds, hear_batch
from earpost.archive.streams import (
    Outline,
    Section,
    SectionBatch,
    in_batches,
    outline_files,
    plan_sections,
    row_period_s,
)
from earpost.io.audio import quality
from earpost.io.audio.triggered import is_named_triggered
from earpost.io.output import is_stream
from earpost.io.overwriting import check_output
from earpost.parallel import run_all
from earpost.progress import progress
from earpost.stored_model import StoredModel
from earpost.wording import counted, length
from earpost_codegen.errors import EarpostError

OUTLINES_AT_ONCE = 64


@dataclass(frozen=True)
class Scan:
    heard: dict[Path, ScannedRecording]  #: in the order of the files given
    #: A line for each file that could not be heard. A damaged one is in `heard` as well.
    failed: dict[Path, str]
    resumed: int = 0  #: files whose results came from an earlier run
    channel: int | None = None

    @property
    def failures(self) -> tuple[str, ...]:
        return tuple(self.failed.values())

    def remarks(self) -> list[str]:
        """A line for each thing worth knowing, with the files that it is about."""
        return quality.gather({path: heard.remarks for path, heard in self.heard.items()})

    def require_heard(self) -> None:
        """Fail if no file was heard, since an empty result would say that there were no calls."""
        if not self.heard:
            count = len(self.failed)
            others = f" All {count} files failed; `earpost inspect` lists them." * (count > 1)
            raise EarpostError(self.failures[0] + others)

    def __str__(self) -> str:
        recordings = self.heard.values()
        count = sum(len(heard.detections) for heard in recordings)
        times = [length(sum(heard.duration_s for heard in recordings))]
        if dropped_s := sum(heard.dropped_s for heard in recordings):
            times.append(f"of which a trigger dropped {length(dropped_s)}")
        if unheard_s := sum(heard.unheard_s for heard in recordings):
            times.append(f"of which {length(unheard_s)} was not heard")
        text = f"{counted(count, 'detection')} in {counted(len(recordings), 'recording')}"
        text += f" ({', '.join(times)})"
        return text + (f"; {self.resumed} from an earlier run" if self.resumed else "")


class ScanOptions(TypedDict, total=False):
    channel: int | None  #: counted from 1; by default the channels are mixed
    zone: tzinfo | None  #: of recordings that state none
    jobs: int | None  #: the number of processes, by default one for each core
    scheduler: str | None  #: the address of a Dask scheduler


def scan(
    model: StoredModel,
    files: Sequence[Path],
    *,
    checkpoint: Path | None = None,
    earlier: Sequence[Path] = (),
    **options: Unpack[ScanOptions],
) -> Scan:
    """Detect in every file. A bad file is listed in the result, and stops nothing.

    Finished files are noted in `checkpoint`. Those that it or the `earlier` checkpoints hold
    already are not heard again.
    """
    channel, scheduler = options.get("channel"), options.get("scheduler")
    period_s = row_period_s(model)
    run = partial(run_all, jobs=options.get("jobs"), scheduler=scheduler)
    given = {path.absolute() if scheduler else path: path for path in files}
    kept = Checkpoint(checkpoint, given, (model.image, model.band_hz, channel), earlier)

    outlines = kept.outlines()
    for _, found in run(outline_files, _outline_batches(list(given), outlines)):
        outlines |= {} if isinstance(found, EarpostError) else found
    sections = plan_sections(list(given), outlines, period_s, options.get("zone"))

    results: dict[Path, ScannedRecording | EarpostError] = {}
    resumed = 0

    def unheard(sections: Iterable[Section]) -> Iterator[Section]:
        nonlocal resumed
        for section in sections:
            known = kept.results(section)
            results.update(known)
            resumed += len(known)
            if not known:
                yield section

    bare = StoredModel(model.recipe_toml, model.classes, model.band_hz, {}, model.image)
    batches = in_batches(list(unheard(sections)), outlines)
    while batches:
        again: list[Section] = []
        finished = run(partial(hear_batch, bare, channel=channel), batches)
        for batch, heard in progress(finished, "Detecting", total=len(batches)):
            if not isinstance(heard, EarpostError):
                results |= heard
                kept.add(batch, heard, outlines)
            elif len(batch) > 1:  # One of its sections failed, so each is now tried alone.
                again += batch
            elif batch[0].window:  # Likewise for the files of a stream.
                again += [Section((path,)) for path in batch[0].files]
            else:
                results[batch[0].files[0]] = heard
        batches = [SectionBatch([section]) for section in unheard(again)]
    finish_long_sounds(results, sections)
    return _sorted_out({given[path]: results[path] for path in given}, resumed, channel)


@contextmanager
def resumable_scan(
    model: StoredModel,
    files: Sequence[Path],
    output: Path,
    *,
    folder: bool = False,
    **options: Unpack[ScanOptions],
) -> Iterator[Scan]:
    """A scan whose checkpoint lies beside `output` until the block has written that in full.

    It stays after failures too, so that the next run tries only the files that failed. What a
    survey in or beside the output's folder has heard is not heard again. With `folder`, the output
    may be one.
    """
    check_output(output, files, folder=folder)
    kept, surveys = None, []
    if not is_stream(output):
        target = output.resolve()
        kept = target.parent / f".{target.name[:50]}.resume"
        surveys = [target.parent / SURVEY_CHECKPOINT, *target.parent.glob(f"*/{SURVEY_CHECKPOINT}")]
    found = scan(model, files, checkpoint=kept, earlier=surveys, **options)
    if found.heard:
        yield found
    if kept and not (found.heard and found.failed):
        kept.unlink(missing_ok=True)
    found.require_heard()


def _outline_batches(files: Sequence[Path], known: Mapping[Path, Outline]) -> list[Sequence[Path]]:
    """The files that may belong to a stream, and are not outlined yet."""
    beside = Counter(path.parent for path in files)
    wanted = [
        path
        for path in files
        if path not in known and beside[path.parent] > 1 and not is_named_triggered(path)
    ]
    return [wanted[at : at + OUTLINES_AT_ONCE] for at in range(0, len(wanted), OUTLINES_AT_ONCE)]


def _sorted_out(
    results: Mapping[Path, ScannedRecording | EarpostError], resumed: int, channel: int | None
) -> Scan:
    heard, failed = {}, {}
    for path, result in results.items():
        if isinstance(result, EarpostError):
            failed[path] = str(result)
            continue
        if result.fault:
            failed[path] = f"{path}: {result.fault}"
        if not result.fault or result.unheard_s + result.dropped_s < result.duration_s - 1e-6:
            heard[path] = result
    return Scan(heard, failed, resumed, channel)
