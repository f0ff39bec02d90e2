"""What a column's heading says that it holds, among the many headings that people use."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from earpost.io.tables.cells import words
from earpost_codegen.errors import EarpostError

#: For each role its headings without spaces or units, the most telling first.
HEADINGS = {
    "start": "begintime starttime start begin onset onsettime timestart tstart startpos"
    " callstart eventstart from tmin xmin mint timemin beginning debut début inicio beginn anfang"
    " x1 time",
    "end": "endtime stoptime end stop offsettime timeend tend endpos finish finishtime"
    " callend eventend to tmax xmax maxt timemax fin ende x2",
    "offset": "fileoffset offset",
    "duration": "duration deltatime dur length callduration durée duración dauer",
    "low": "lowfreq lowfrequency low minfreq minfrequency freqmin freqlow fmin minf flow lowf"
    " bottomfreq lowerfreq lowerfrequency frequencymin frequencylow lofreq y1",
    "high": "highfreq highfrequency high maxfrequency freqmax freqhigh fmax maxf fhigh highf"
    " topfreq upperfreq upperfrequency frequencymax frequencyhigh hifreq y2",
    "file": "beginfile file filename soundfile soundfiles audiofile audiofilename wavfile infile"
    " recording recordingname recordingfile audio wav clip fname fichier archivo datei",
    "path": "beginpath path filepath audiopath fullpath relativepath",
    "folder": "folder subfolder foldername directory dir",
    "label": "annotation annotations label labels class classname manualid species commonname"
    " speciesname speciescode scientificname primarylabel calltype soundtype eventlabel category"
    " type call sound event tag tags espèce especie",
    # The class that a detector gave, beside which a person may have written the true one.
    "guess": "top1match topmatch autoid prediction predicted predictedlabel predictedclass",
    "verdict": "review verdict validated validation verified verification confirmed correct valid"
    " present presence accepted truepositive tp iscall detected truth outcome q",
    "score": "confidence score conf probability prob",
    "selection": "selection",
    "view": "view",
    "detector": "detector",
    "group": "group groups groupid groupname individual animal subject site",
    # The columns that the review page adds.
    "decided": "decided reviewsaved",
    "fingerprint": "fingerprint",
    "offered_as": "offeredas",
    "offered_class": "offeredclass",
    "offered_start": "offeredstart",
    "offered_end": "offeredend",
    "weight": "sampleweight",
}
TIMES = ("start", "end", "offset", "duration")
#: The roles that a user can give to a column.
NAMEABLE = ("file", "folder", *TIMES, "label", "low", "high", "verdict", "score")
#: Text columns that are never the class, even when no other could be.
NOT_LABELS = re.compile(
    r"note|comment|remark|descri|site|station|locat|date|time|file|path|analyst|observer"
    r"|annotator|quality|confid|channel|clock|\bid\b|uniq|\btag ?\d|bird|indir|outdir|url"
)
#: Columns of numbers, or of yes and no, that are neither a class nor a time. Only a heading's last
#: word counts, so that a Long-eared Owl is not taken for a longitude.
BOOKKEEPING = re.compile(
    r"(^$|\b(id|uniqid|no|n|num|number|count|index|unnamed|row|selec|seq|sequence|tag|rank|fold"
    r"|target|take|channels?|year|month|day|hour|minute|second|lat|latitude|lon|long|longitude|lng"
    r"|elevation|rate|samplerate|size|bytes|rating|quality|snr|gain|distance|temp|temperature"
    r"|clipped|overlap|overlaps|overlapping|faint|notes?|checked|reviewed|train|test|split))"
    r"( ?\d+| hz| db| m| c)?$"
)
SECONDS = dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1.0)
SECONDS |= dict.fromkeys(("ms", "msec", "millisec", "milliseconds"), 1e-3)
SECONDS |= dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0)
SECONDS |= dict.fromkeys(("h", "hr", "hours"), 3600.0)
HERTZ = {"": 1.0, "hz": 1.0, "khz": 1e3}
UNITS = {*SECONDS, *HERTZ, "sample", "samples", "frame", "frames"}
#: warbleR's columns are in kilohertz, and do not say so.
_USUAL_UNITS = {"bottom.freq": "khz", "top.freq": "khz"}

_ROLES = {
    heading: (role, rank)
    for role, headings in HEADINGS.items()
    for rank, heading in enumerate(headings.split())
}


@dataclass(frozen=True)
class Column:
    index: int
    heading: str
    unit: str = ""

    @property
    def key(self) -> str:
        """The heading's words, in lower case and with one space between them."""
        return " ".join(words(self.heading))


def find_columns(headings: Sequence[str]) -> dict[str, list[Column]]:
    """The columns whose headings fit each role, the likeliest first."""
    ranked = []
    for index, heading in enumerate(headings):
        name, unit = _name_and_unit(heading[:80])
        if found := _ROLES.get(name):
            ranked.append((*found, index, unit))
    columns: dict[str, list[Column]] = {}
    for role, _, index, unit in sorted(ranked):
        columns.setdefault(role, []).append(Column(index, headings[index], unit))
    offset = columns.get("offset")
    # Beside an offset and a duration, a bare "time" is the time of day.
    if offset and "duration" in columns and [c.key for c in columns.get("start", ())] == ["time"]:
        del columns["start"]
    # Beside an onset, a bare "offset" is where the sound stops.
    if offset and "start" in columns and "file" not in offset[0].heading.lower():
        columns.setdefault("end", columns.pop("offset"))
    return columns


def named_columns(headings: Sequence[str], named: Mapping[str, str]) -> dict[str, list[Column]]:
    """The columns that a user `named` as HEADING or HEADING:UNIT, where the table has them.

    A role that is named as "" gets an empty list.
    """
    columns: dict[str, list[Column]] = {}
    for role, text in named.items():
        if role not in NAMEABLE:
            raise EarpostError(f"--column: {role!r} is no role. Give one of {', '.join(NAMEABLE)}.")
        wanted, _, unit = text.rpartition(":")
        if not wanted or unit.lower() not in UNITS:
            wanted, unit = text, ""
        found = [
            Column(index, heading, unit.lower() or _name_and_unit(heading)[1])
            for index, heading in enumerate(headings)
            if text and words(heading) == words(wanted)
        ]
        if found or not text:
            columns[role] = found[:1]
    return columns


def candidates(headings: Sequence[str], named: Mapping[str, str]) -> dict[str, list[Column]]:
    """`find_columns`, overruled by the columns that a user named."""
    given = named_columns(headings, named)
    taken = {column.index for columns in given.values() for column in columns}
    found = {
        role: [column for column in columns if column.index not in taken]
        for role, columns in find_columns(headings).items()
    }
    for role, rival in (("file", "path"), ("duration", "end")):
        if given.get(role):
            found.pop(rival, None)
    return {role: columns for role, columns in (found | given).items() if columns}


def is_timed(roles: Mapping[str, object]) -> bool:
    """Whether columns with these roles give each row a start and an end."""
    return bool(roles.keys() & {"start", "offset"} and roles.keys() & {"end", "duration"})


@lru_cache(1024)
def _name_and_unit(heading: str) -> tuple[str, str]:
    parts = words(re.sub(r"(?i)(h+:)?m+:s+(\.[s0]+)?", "", heading))
    unit = _USUAL_UNITS.get(heading.lower(), "")
    if "".join(parts) not in _ROLES and len(parts) > 1 and parts[-1] in UNITS:
        unit = parts.pop()
    return "".join(parts[:-1] if parts[-1:] == ["in"] else parts), unit
