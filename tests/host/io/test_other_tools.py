"""Tables in the forms that other programs save, made up for these tests."""

import random
import tracemalloc

import pytest

from earpost.annotations import Label, SpanSet
from earpost.io.dataset import load_dataset
from earpost_codegen.errors import EarpostError
from support.cli import earpost
from support.recordings import noise, save

KALEIDOSCOPE = "INDIR,FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,Fmin,Fmax,TOP1MATCH*,MANUAL ID\n"
BIRDNET = "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
TEXTGRID = '''File type = "ooTextFile"
Object class = "TextGrid"

xmin = 0
xmax = 10
tiers? <exists>
size = 2
item []:
    item [1]:
        class = "IntervalTier"
        name = "songs"
        xmin = 0
        xmax = 10
        intervals: size = 2
        intervals [1]:
            xmin = 0
            xmax = 2.5
            text = ""
        intervals [2]:
            xmin = 2.5
            xmax = 10
            text = "wren ""2"""
    item [2]:
        class = "TextTier"
        name = "knocks"
        xmin = 0
        xmax = 10
        points: size = 1
        points [1]:
            number = 1
            mark = "knock"
'''


def calls(dataset):
    return [(r.name, *x.span, x.name) for r in dataset.recordings for x in r.labels]


def background(recording):
    return SpanSet(x.span for x in recording.labels).removed_from(recording.checked_spans)


@pytest.mark.parametrize("seed", range(5))
def test_the_same_calls_load_alike_from_four_kinds_of_table(load, seed):
    rng, classes = random.Random(seed), ["Long-eared Owl", "Rana temporaria"]
    windows = [(f"{name}.wav", at) for name in "ab" for at in range(10)]
    truth = [(f, at, at + 1, c) for f, at in windows for c in classes if rng.random() < 0.25]

    def marks(file, at, yes, no):
        return ",".join(yes if (file, at, at + 1, c) in truth else no for c in classes)

    tables = {
        "file,start,end,label": [",".join(map(str, call)) for call in truth],
        '"","sound.files","channel","selec","start","end","bottom.freq","top.freq","species"': [
            f'"{n}","{f}",1,{n},{a},{b},0.1,0.4,"{c}"' for n, (f, a, b, c) in enumerate(truth, 1)
        ],
        f"file,start_time,end_time,{','.join(classes)}": [
            f"{f},{at}.0,{at + 1}.0,{marks(f, at, '1.0', '0.0')}" for f, at in windows
        ],
        f"Audiofilename,Starttime,Endtime,{','.join(classes)}": [
            f"{f},{at},{at + 1},{row}"
            for f, at in windows
            if "POS" in (row := marks(f, at, "POS", "NEG"))
        ],
    }
    for heading, rows in tables.items():
        dataset = load("a.wav b.wav", {"t.csv": "\n".join([heading, *rows])})
        assert calls(dataset) == truth, heading
        assert [each.checked for each in dataset.recordings] == [None, None]


@pytest.mark.parametrize(
    ("headings", "cells", "band"),
    [
        ("bottom.freq,top.freq", "1.5,3.25", (1500, 3250)),
        ("bottom.freq,top.freq", "1500,3250", (1500, 3250)),
        ("low,high", "1.5,3.25", (1500, 3250)),
        ("Low Freq (Hz),High Freq (Hz)", "1.5,3.25", (1500, 3250)),
        ("low_f,high_f", "15,40", (15, 40)),
        ("low,high", "0,15000", (0, 4000)),
        ("low,high", "20000,45000", (None, None)),
    ],
)
def test_a_band_is_believed_only_where_it_is_possible(load, headings, cells, band):
    dataset = load("a.wav", {"a.csv": f"start,end,{headings}\n1,1.5,{cells}"}, rate_hz=8000)
    assert dataset.recordings[0].labels == (Label(1, 1.5, "call", *band),)


@pytest.mark.parametrize(
    ("heading", "words"),
    [
        ("validated", ["present", "not present", "(not validated)"]),
        ("Correct", ["Y", "n", ""]),
        ("confirmed", ["TRUE", "FALSE", "NA"]),
        ("what Ana heard", ["TP", "FP", "?"]),
    ],
)
def test_a_detectors_judged_candidates_vouch_only_for_what_was_judged(load, heading, words):
    rows = [f"a.WAV,wren,{3 * n},{3 * n + 1},100,300,{word},0.5" for n, word in enumerate(words)]
    table = {"pm.csv": "\n".join([f"recording,species,x1,x2,y1,y2,{heading},score", *rows])}
    (recording,) = load("a.wav b.wav", table).recordings
    assert recording.labels == (Label(0, 1, "wren", 100, 300),)
    assert recording.rejected == background(recording) == ((3, 4),)


@pytest.mark.parametrize(
    "table",
    [
        "Audiofilename,Starttime,Endtime,wren\na.wav,1,2,POS\na.wav,4,6,UNK",
        "start,end,label\n1,2,wren\n4,6,unknown\n7,8,Noise\n8,9,nocall",
        "1\t2\twren\n4\t6\twren?",
        f"{KALEIDOSCOPE}E:\\,,a.wav,0,1,1,,,c.0,wren\nE:\\,,a.wav,0,4,2,,,c.0,",
    ],
)
def test_what_may_be_a_call_is_neither_a_call_nor_background(load, table):
    dataset = load("a.wav", {"a.csv": table})
    assert calls(dataset) == [("a.wav", 1, 2, "wren")]
    assert background(dataset.recordings[0]) == ((0, 1), (2, 4), (6, 10))


def test_a_table_of_windows_says_nothing_of_the_time_outside_them(load):
    dataset = load("a.wav b.wav", {"t.csv": "file,start,end,call\na,0,2,0\na,2,4,1\na,4,6,0"})
    assert calls(dataset) == [("a.wav", 2, 4, "call")]
    assert [background(each) for each in dataset.recordings] == [((0, 2), (4, 6))]


@pytest.mark.parametrize(
    "table",
    [
        "label,onset_s,offset_s,notated_path,annot_path,annotation\n"
        "x,1,2,a.wav,a.xml,0\nx,3,4,b.wav,b.xml,1",
        "source,start,end,label\na.wav,1,2,x\nb.wav,3,4,x",
        "clip,deployment,start,end,label\n1,a,1,2,x\n2,b,3,4,x",
        "IN FILE,OFFSET,DURATION,TIME,TOP1MATCH\na.wav,1,1,00:00:01,x\nb.wav,3,1,00:00:09,x",
        "Selection,Begin File,Begin Time (s),End Time (s),Species\n1,a.wav,1,2,x\n2,b.wav,13,14,x",
    ],
)
def test_columns_are_known_by_their_cells_too(load, table):
    wanted = [("a.wav", 1, 2, "x"), ("b.wav", 3, 4, "x")]
    assert calls(load("a.wav b.wav", {"t.csv": table})) == wanted


def test_running_times_count_the_files_that_hold_no_call(load):
    table = {"t.txt": "Begin File,start,end\na.wav,1,2\nc.wav,23,24"}
    assert calls(load("a.wav b.wav c.wav", table))[1] == ("c.wav", 3, 4, "call")


def test_running_times_that_fit_in_two_ways_are_refused(load, tmp_path):
    save(tmp_path / "data/b.wav", noise(60))
    with pytest.raises(EarpostError, match="no File Offset"):
        load("a.wav", {"t.txt": "Begin File,start,end\na.wav,1,2\nb.wav,13,14"})


@pytest.mark.parametrize("name", ["1.wav", "2.wav"])
def test_a_folder_column_keeps_a_missing_sites_labels_off_another(load, name):
    rows = f"E:\\,north,1.wav,0,1,1,,,c,wren\nE:\\,south,{name},0,5,1,,,c,wren"
    dataset = load("north/1.wav north/2.wav", {"cluster.csv": KALEIDOSCOPE + rows})
    assert calls(dataset) == [("north/1.wav", 1, 2, "wren")]


@pytest.mark.parametrize(
    "table",
    [
        f"{BIRDNET}0,3,T t,Wren,0.91,a.wav\n3,6,T t,Wren,0.4,a.wav\n6,9,S a,Owl,0.5,a.wav",
        "0\t3\tWren\t0.91\n3\t6\tWren\t0.4\n6\t9\tOwl\t0.5",
        "file,start_time,end_time,Wren,Owl\na,0,3,0.91,0\na,3,6,0.4,0.01\na,6,10,0.02,0.5",
    ],
)
def test_another_detectors_rows_are_calls_from_the_least_score_up(load, table):
    dataset = load("a.wav", {"a.BirdNET.results.txt": table}, min_score=0.8)
    assert calls(dataset) == [("a.wav", 0, 3, "Wren")]
    assert background(dataset.recordings[0]) == ((6, 10),)


@pytest.mark.parametrize(
    ("tables", "options", "cause"),
    [
        ({"t.csv": "file,start,end,wren\n1,0,3,0.9\n1,3,6,0.1"}, {}, "Give --min-score"),
        ({"t.csv": "file,start,end\n1,0,3"}, {"min_score": 0.5}, "no table has scores"),
        ({"t.csv": "file,a,b,species\n1.wav,1.5,2,x"}, {}, "--column start=HEADING"),
        ({"t.csv": "file,start,end\n1,0,3"}, {"columns": {"begin": "a"}}, "is no role"),
        ({"t.csv": "file,start,end,species,label\n1,0,1,x,1\n1,4,6,x,0"}, {}, "verdict='label'"),
        ({"n/1.svl": '<point frame="3" label="x"/>'}, {}, r"1\.svl: may hold labels"),
        ({"n/1.TextGrid": TEXTGRID[:300]}, {}, "cut short"),
    ],
)
def test_an_ambiguous_folder_is_refused_with_the_way_out(load, tables, options, cause):
    with pytest.raises(EarpostError, match=cause):
        load("n/1.wav s/2.wav", tables, **options)


def test_options_name_the_columns_and_their_units(load, tmp_path):
    table = {"t.csv": "rec,a,b,f1,f2,who,ok\na.wav,1500,2000,0.1,0.3,jay,1\na.wav,0,9,1,2,jay,0"}
    columns = {"start": "a:ms", "end": "B:ms", "low": "f1:kHz", "high": "f2:kHz", "verdict": "ok"}
    (recording,) = load("a.wav", table, columns=columns).recordings
    assert recording.labels == (Label(1.5, 2, "jay", 100, 300),)
    options = [f"--column={role}={heading}" for role, heading in columns.items()]
    assert "1 label, 0.50 to 0.50 s" in earpost("inspect", tmp_path / "data", *options)


def test_praats_long_and_short_forms_and_a_table_of_any_suffix_are_read(load):
    head, body = TEXTGRID.split("\n\n")
    values = [line.partition(" = ")[2] for line in body.splitlines() if " = " in line]
    tables = {"n/a.TextGrid": TEXTGRID, "n/b.textgrid": "\n".join([head, *values])}
    tables |= {"s/c.sel": "start,end,label\n1,2,knock", "s/c.jpg": "\0\0\0"}
    dataset = load("n/a.wav n/b.wav s/c.wav", tables)
    praat = [(0.5, 1.5, "knock"), (2.5, 10, 'wren "2"')]
    assert [call[1:] for call in calls(dataset)] == [*praat, *praat, (1, 2, "knock")]
    assert any("c.jpg" in note for note in dataset.notes)


@pytest.mark.parametrize(
    "table",
    [
        "file,species\na.wav,wren\na.wav,owl\nb.wav,owl\nc.wav,\nd.wav,noise",
        "Survey of 2024\n\nSpecies;Latitude;Longitude;File\n"
        "wren, owl;1,5;2,5;a\nowl;1;2;b\n;1;2;c\n;;;d",
        "wav_name,wren,owl\na.wav,1,1\nb.wav,0,1\nc.wav,0,0\nd.wav,0,0",
    ],
)
def test_a_table_with_no_times_labels_whole_recordings(load, table):
    dataset = load("a.wav b.wav c.wav d.wav e.wav", {"t.csv": table})
    assert dataset.clips
    assert calls(dataset) == [
        (f"{n}.wav", 0, 10, c) for n, c in zip("aab", ["owl", "wren", "owl"], strict=True)
    ]
    assert [each.presumed_background for each in dataset.recordings] == [False] * 4 + [True]
    assert "Took 1 of 5 recordings as background" in dataset.notes[-1]


def test_class_folders_are_not_overruled_by_their_credits_or_by_classifys_output(load):
    tables = {
        "credits.csv": "file,recordist\nx/1.wav,A",
        "out.csv": "file,label,score\nx/1.wav,y,1",
    }
    assert load("x/1.wav y/2.wav", tables).classes == ("x", "y")


def test_a_long_table_takes_little_memory_for_each_row_and_a_longer_is_refused(
    tmp_path, monkeypatch
):
    save(tmp_path / "a.wav")
    rows = [f"a.wav,{n / 1000},{n / 1000 + 1},wren,{'note,' * 9}x" for n in range(8000)]
    (tmp_path / "t.csv").write_text("\n".join([f"file,start,end,label{',note' * 10}", *rows[:9]]))
    load_dataset(tmp_path)  # This imports what is needed, which would count as memory.
    (tmp_path / "t.csv").write_text("\n".join([f"file,start,end,label{',note' * 10}", *rows]))
    tracemalloc.start()
    load_dataset(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 700 * len(rows)
    monkeypatch.setattr("earpost.io.tables.text.MAX_LINES", 7000)
    with pytest.raises(EarpostError, match="over 7,000 lines"):
        load_dataset(tmp_path)
