"""Surveys: from an archive, or a gateway's store, to effort, activity and detection histories."""

from datetime import tzinfo
from pathlib import Path

from earpost.archive.checkpoint import SURVEY_CHECKPOINT
from earpost.archive.design import Occasions
from earpost.archive.scan import scan
from earpost.archive.sites import assign_sites
from earpost.detection.operating import at_operating_point
from earpost.io.audio.reading import AudioPaths, find_audio, given_paths
from earpost.io.audio.recorder import as_zone
from earpost.io.decisions import read_decisions
from earpost.io.output import protect
from earpost.progress import tell
from earpost.stored_model import StoredModel, read_model
from earpost.surveys.recordings import observe_recordings
from earpost.surveys.summary import Survey
from earpost.surveys.writing import check_folder, write_survey
from earpost_codegen.errors import EarpostError


def survey(
    model: StoredModel | str | Path | None = None,
    audio: AudioPaths = (),
    output: str | Path | None = None,
    *,
    db: str | Path | None = None,
    sites: str | Path | None = None,
    occasion: str = "day",
    zone: str | tzinfo | None = None,
    recorder_zone: str | tzinfo | None = None,
    reviews: AudioPaths = (),
    confirmed: bool = False,
    threshold: float | None = None,
    false_alarms_per_hour: float | None = None,
    recall: float | None = None,
    channel: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Survey:
    """Scan `audio` with a model, or read the gateway's store `db`, and count what was heard.

    With an `output` folder, the tables and the page are written there. The scan is kept there too,
    so a later survey hears only the recordings that are new.

    A site is a folder under `audio`, unless the table `sites` says otherwise. `occasion` is "day",
    "night", "week" or a number such as "3 nights". Days and hours are counted in `zone`. That is
    also the zone of recordings that state none, unless `recorder_zone` is given.

    Reviews are read from `reviews`, `audio` and `output`. Rejected detections are left out, and
    with `confirmed` only accepted ones count in the histories. The other options are as for
    `Model.detect`.
    """
    occasions = Occasions.parse(occasion)
    given, folder = given_paths(audio), Path(output) if output else None
    table = Path(sites) if sites else None
    recorder_zone = as_zone(recorder_zone)
    zone = as_zone(zone) or recorder_zone
    stored = read_model(model) if isinstance(model, str | Path) else model
    if folder:
        protect(folder / "sites.csv", [table] if table else [])
        check_folder(folder, stored.classes if stored else ())
    if db:
        from earpost.surveys.posts import observe_posts  # the gateway is slow to load

        unused = [recorder_zone, threshold, false_alarms_per_hour, recall, channel, scheduler]
        if given or given_paths(reviews) or confirmed or any(x is not None for x in unused):
            raise EarpostError(
                f"{db}: a store holds no audio to scan or review. With --db, give no AUDIO, and no"
                " options but --sites, --occasion and --zone."
            )
        observed = observe_posts(Path(db), stored.classes if stored else (), table, zone)
    elif stored and given:
        stored = at_operating_point(
            stored, threshold=threshold, false_alarms_per_hour=false_alarms_per_hour, recall=recall
        )
        files = find_audio(given)
        assigned = assign_sites(files, given, table)
        folders = filter(Path.is_dir, [*given, folder] if folder else given)
        decisions = read_decisions(files, [*given_paths(reviews), *folders])
        if (confirmed or given_paths(reviews)) and not decisions.by_recording:
            why = decisions.notes[0] if decisions.notes else "Save one from `earpost review`."
            raise EarpostError(f"found no review of these recordings to count. {why}")
        found = scan(
            stored,
            files,
            channel=channel,
            zone=recorder_zone or zone,
            jobs=jobs,
            scheduler=scheduler,
            checkpoint=folder / SURVEY_CHECKPOINT if folder else None,
        )
        found.require_heard()
        observed = observe_recordings(stored, found, assigned, decisions, zone, recorder_zone)
    else:
        raise EarpostError("give a model and its recordings, or a gateway's store with --db.")
    result = Survey(observed, occasions, confirmed=confirmed)
    if folder:
        write_survey(result, folder, private=bool(db))
    tell([*result.notes, *result.failures])
    return result
