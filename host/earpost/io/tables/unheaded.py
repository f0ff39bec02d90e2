"""The label files of Audacity and Praat, which have no headings, as lines under headings."""

import re
from collections.abc import Iterator, Sequence

from earpost.io.tables.cells import Line, Sheet, words
from earpost.io.tables.numbers import is_number
from earpost.io.tables.text import TextFile
from earpost.wording import some
from earpost_codegen.errors import EarpostError

HEADINGS = ["start", "end", "label", "low", "high", "score"]
#: Praat reads only quoted texts and free-standing numbers. All else in a TextGrid is comment.
_PRAAT_VALUE = re.compile(r'"((?:[^"]|"")*+)"|(?<!\S)([-+]?\.?\d\S*)|!.*')


def is_audacity(cells: Sequence[str]) -> bool:
    """Whether a line holds a start, an end, and perhaps a label and a score."""
    if len(cells) < 2 or any(cells[4:]):
        return False
    return all(map(is_number, [*cells[:2], *filter(None, cells[3:4])]))


def audacity_lines(sheet: Sheet) -> Iterator[Line]:
    """A label's frequencies are on a line of their own, after it. BirdNET adds a score."""
    held: Line | None = None
    for number, cells in sheet.lines():
        if cells[0] == "\\" and held:
            held[1][3:5] = [*cells, "", ""][1:3]
            continue
        if held:
            yield held
        start, end, *rest = [*cells, "", ""]
        while rest and not rest[-1]:
            rest.pop()
        score = rest.pop() if len(rest) == 2 and is_number(rest[1]) else ""
        name = sheet.delimiter.join(rest).strip(sheet.delimiter)
        held = number, [start, end, name, "", "", score]
    if held:
        yield held


def is_textgrid(head: str) -> bool:
    return bool(re.match(r'\s*File type = "ooTextFile.*\n\s*(Object class = )?"TextGrid"', head))


def textgrid_lines(file: TextFile, tier: str | None) -> list[Line]:
    """The intervals and points that have text, in the `tier` of that name or else in all."""
    path = file.path
    try:
        tiers = _tiers(file.whole)
    except (StopIteration, ValueError) as error:
        raise EarpostError(f"{path}: is cut short or damaged. Save it again in Praat.") from error
    chosen = [(name, lines) for name, lines in tiers if not tier or words(name) == words(tier)]
    if tier and not chosen:
        raise EarpostError(f"{path}: has no tier {tier!r}. It has {some(n for n, _ in tiers)}.")
    if len(filled := [name for name, lines in chosen if lines]) > 1:
        file.notes.append(f"{path}: read the tiers {some(filled)}. --label-column chooses one.")
    return [line for _, lines in chosen for line in lines]


def _tiers(text: str) -> list[tuple[str, list[Line]]]:
    """Both the long and the short form list the same values in the same order."""
    number, position = 1, 0
    matches = (match for match in _PRAAT_VALUE.finditer(text) if match.lastindex)

    def take(count: int) -> list[str]:
        nonlocal number, position
        taken = [next(matches) for _ in range(count)]
        number += text.count("\n", position, taken[0].start())
        position = taken[0].start()
        return [match[2] or match[1].replace('""', '"').strip() for match in taken]

    tiers = []
    *_, tier_count = take(5)
    for _ in range(int(tier_count)):
        kind, name, _start, _end, count = take(5)
        lines = []
        for _ in range(int(count)):
            *times, label = take(3 if kind == "IntervalTier" else 2)
            if label:
                lines.append((number, [times[0], times[-1], label, "", "", ""]))
        tiers.append((name, lines))
    return tiers
