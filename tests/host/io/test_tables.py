import csv
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earpost.annotations import Label
from earpost.io.tables import Entry, NotLabelsError, Selection, read_labels, write_raven
from earpost.io.tables.writing import write_audacity, write_csv
from earpost_codegen.errors import EarpostError

EXPECTED = [(1.5, 4.25, "éléphant"), (1234.5, 1240.0, "engine")]
TABLES = {
    "raven": "Selection\tView\tBegin Time (s)\tEnd Time (s)\tSpecies\n"
    "1\tSpectrogram 1\t1.5\t4.25\téléphant\n2\tSpectrogram 1\t1234.5\t1240\tengine\n",
    "audacity": "1.5\t4.25\téléphant\n\\\t10.0\t250.0\n1234.5\t1240\tengine\n",
    "spreadsheet": "label\tfile\tstart\tend\néléphant\ta\t1.5\t4.25\nengine\ta\t1234.5\t1240\n",
}
SAVED = {
    "as written": str.encode,
    "with a BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "as Unicode text": lambda text: text.encode("utf-16"),
    "on Windows": lambda text: text.encode("cp1252"),
    "on an old Mac": lambda text: text.replace("\n", "\r").encode(),
    "with commas": lambda text: text.replace("\t", ",").encode(),
    "in Europe": lambda text: text.replace("\t", ";").replace(".", ",").encode(),
    "with thousands": lambda text: text.replace("1234", "1,234").replace("1240", "1,240").encode(),
    "quoted": lambda text: re.sub(r"[^\t\n]+", r'"\g<0>"', text).encode(),
    "under a title": lambda text: f"Survey, 2024\t\t\n\n{text}\t\t\n".encode(),
    "padded": lambda text: text.replace("\t", " \t ").replace("\n", "\t\n").encode(),
}


def read(tmp_path, text, **options):
    path = tmp_path / "labels.txt"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return [
        (r.label.start_s, r.label.end_s, r.label.name) for r in read_labels(path, **options).rows
    ]


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("saved", SAVED)
def test_every_kind_of_table_reads_the_same_however_it_was_saved(tmp_path, kind, saved):
    assert read(tmp_path, SAVED[saved](TABLES[kind])) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "Begin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\n962\t964.5\ta.wav\t62\n",
        "File Offset (s)\tduration (s)\tBegin File\tTag1\n62\t2.5\ta.wav\th\n",
        "onset_s,offset_s\n62,64.5\n",
        "startTime,endTime\n1:02,0:01:04.5\n",
        "Start (ms),Duration (ms)\n62000,2500\n",
        "start,length\nms,s\n62000,2.5\nTotal,2.5\n",
        "start;end\n62,000;64,500\n",
        "Start time,Start (s),End (s)\n06:01:02,62,64.5\n",
        "Selection\tView\tBegin Time (s)\tEnd Time (s)\n1\tWaveform 1\t62\t64.5\n"
        "1\tSpectrogram 1\t62\t64.5\n",
    ],
)
def test_times_are_found_in_every_layout(tmp_path, text):
    assert read(tmp_path, text) == [(62, 64.5, "")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end\n1,5,4,25\n", "line 2: has 4 cells"),
        ('start,end\n900,"1,250"\n', "line 2: end '1,250' could hold decimals or thousands"),
        ("start;end\n1.897.648.165;4.110.570.810\n", "took the decimals for thousands"),
        ("start,end\n1,2\n3,#REF!\n", "line 3: end '#REF!' is not a number"),
        ("start,end\n5,2\n", "runs from 5 s to 2 s"),
        ("start_sample,end_sample\n100,200\n", "is in 'sample'"),
        ('start,end,label\n1,2,"a\n3,4,b\n', "line 2: a quotation mark is never closed"),
        ("file,start,end\na.wav,1,2\n,3,4\n", "line 3: names no recording"),
        ("file,start,end,label\na.wav,,,rumble\n", "has a label and no times"),
        ("start,end,who,what\n1,2,Echo,rumble\n", "'who' or 'what'"),
        ("1.0\toops\ta\n3.0\t4.0\tb\n", "line 1"),
        ("id,when,label\n1,20,a\n", "no heading row"),
        ("start,end,Review,Sample Weight\n1,2,accepted,-3\n", "line 2: Sample Weight is -3"),
        pytest.param("start,end" + ",x" * 20_000, "over 20,000 columns", id="too wide"),
        (b"PK\3\4 and so on", "Save it as CSV"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(EarpostError, match=re.escape(cause)):
        read(tmp_path, text)


def test_the_class_may_be_in_a_column_of_any_name(tmp_path):
    assert read(tmp_path, "start,end,notes,Ruf\n1,2,far,rumble\n") == [(1, 2, "rumble")]
    assert read(tmp_path, "start,end,who,what\n1,2,Echo,a\n", label_column="What") == [(1, 2, "a")]


def test_stray_quotation_marks_swallow_no_rows(tmp_path):
    assert read(tmp_path, '1\t2\t"big\n3\t4\tb\n5\t6\tc"\n') == [
        (1, 2, '"big'),
        (3, 4, "b"),
        (5, 6, 'c"'),
    ]


def test_an_accented_heading_is_known_wherever_a_long_table_has_its_accents(tmp_path):
    for shift in ("", " "):
        text = f"début,fin,espèce{shift}\n" + f"1,2,{'é' * 9000}\n" * 4
        assert len(read(tmp_path, text)) == 4


def test_a_table_of_dates_is_not_labels(tmp_path):
    with pytest.raises(NotLabelsError):
        read(tmp_path, "site,start,end\nA,2024-01-02,2024-03-04\n")


@pytest.mark.parametrize("write", [write_raven, write_csv])
@given(name=st.text("=+@'\"<>,;éa", min_size=1, max_size=6), start=st.integers(0, 10**6))
def test_text_stays_text_and_comes_back(tmp_path, write, name, start):
    label, path = Label(start / 16, start / 16 + 2, name), tmp_path / "out.txt"
    recording = tmp_path / f"{name}.wav"
    write(path, [Entry(tmp_path / "a.wav", 100), Entry(recording, 1e5, [Selection(label)])])
    (row,) = read_labels(path).rows
    assert (row.file, row.label) == (str(recording), label)
    _, cells = csv.reader(path.read_text().splitlines(), delimiter=",\t"[write is write_raven])
    assert not any(cell.startswith(tuple("=+@")) for cell in cells)


def test_begin_time_runs_through_the_sequence(tmp_path):
    entries = [Entry(tmp_path / "a.wav", 0.33335)] * 3000
    entries.append(Entry(tmp_path / "b.wav", 9, [Selection(Label(1, 2, "a"), {"Bird": "7"})]))
    write_raven(tmp_path / "out.txt", entries, ["Bird"])
    (row,) = csv.DictReader((tmp_path / "out.txt").read_text().splitlines(), delimiter="\t")
    wanted = {"Selection": "1", "Begin Time (s)": "1001.0500", "Begin File": "b.wav", "Bird": "7"}
    assert wanted.items() <= row.items()


def test_audacity_labels_are_written_in_its_form(tmp_path):
    write_audacity(tmp_path / "out.txt", Entry(tmp_path, 9, [Selection(Label(1, 2.5, "a"))]))
    assert (tmp_path / "out.txt").read_text() == "1.0000\t2.5000\ta\n"


def test_a_mangled_table_is_read_or_refused_by_name(tmp_path):
    rng = random.Random(0)
    for _ in range(1000):
        data = bytearray(rng.choice(list(SAVED.values()))(rng.choice(list(TABLES.values()))))
        for _ in range(rng.randrange(1, 5)):
            at = rng.randrange(len(data))
            data[at : at + rng.randrange(3)] = rng.choices(b'\t\n\r",;.:-e9 \\\0\xff', k=2)
        try:
            assert all(0 <= start <= end for start, end, _ in read(tmp_path, bytes(data)))
        except EarpostError as error:
            assert "labels.txt" in str(error) and "\n" not in str(error)


def test_a_first_audacity_label_that_lost_its_start_is_not_taken_for_a_title(tmp_path):
    (tmp_path / "a.txt").write_text("\t6.5\trumble\n12\t15\trumble\n")
    with pytest.raises(EarpostError, match="line 1"):
        read_labels(tmp_path / "a.txt")
