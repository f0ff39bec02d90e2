import pytest
from hypothesis import given
from hypothesis import strategies as st

from earpost.annotations import Label, SpanSet, checked_for
from earpost.io.clips import clips_of
from earpost.io.dataset import load_dataset
from earpost.io.reviews import ByTime
from earpost_codegen.errors import EarpostError
from support.recordings import noise, save

SHEET = "file,start,end,label\n"
REVIEW = "file,start,end,label,Review\n"


def starts(dataset):
    return {each.name: [label.start_s for label in each.labels] for each in dataset.recordings}


def test_a_table_for_the_folder_makes_its_other_recordings_background(load):
    dataset = load("a.wav b.wav later/c.wav", {"labels.csv": f"{SHEET}a.wav,1,2,x"})
    assert starts(dataset) == {"a.wav": [1], "b.wav": []}
    assert "c.wav" in dataset.notes[0]


def test_a_recording_with_no_table_is_left_out_and_an_empty_table_is_background(load):
    tables = {
        "a.Table.1.selections.txt": f"{SHEET}a.wav,1,2,x",
        "b_labels.txt": "3\t4\tx",
        "c.txt": "",
    }
    dataset = load("a.wav b.flac c.wav c2.wav", tables | {"credits.csv": "id,who\n1,me"})
    assert starts(dataset) == {"a.wav": [1], "b.flac": [3], "c.wav": []}
    assert any("c2.wav" in note for note in dataset.notes)


def test_windows_paths_find_recordings_of_one_name_in_their_own_folders(load):
    rows = "".join(f"L:\\ELP\\{site}\\X.WAV,{n},9,x\n" for n, site in enumerate("AB"))
    dataset = load("a/x.flac b/x.flac", {"labels.csv": SHEET + rows})
    assert starts(dataset) == {"a/x.flac": [0], "b/x.flac": [1]}


def test_the_rows_of_a_missing_site_do_not_go_to_another(load):
    dataset = load("a/x.wav b/x.wav", {"labels.csv": f"{SHEET}a/x.wav,1,2,x\nc/x.wav,3,4,x"})
    assert starts(dataset) == {"a/x.wav": [1]}


@pytest.mark.parametrize(
    ("recordings", "tables", "cause"),
    [
        ("a/x.wav b/x.wav", {"labels.csv": f"{SHEET}x.wav,1,2,x"}, "could be"),
        ("a.wav", {"labels.csv": f"{SHEET}a.wav,312,314,x"}, "line 2: ends at 314.0 s"),
        ("a.wav b.wav", {"l.txt": "Begin File,start,end\na,1,2\nb,25,26"}, "without a File Offset"),
        ("a.wav", {}, "no labelled recordings"),
        ("a/1.wav b/2.wav", {"labels.csv": "file,when,what\n1.wav,3,x"}, "no heading row"),
        ("north/1.wav south/2.wav", {"calls.csv": ""}, "calls.csv: is empty"),
        ("north/1.wav south/2.wav", {"calls.csv": "file,species"}, "has headings and no rows"),
        ("train/a/1.wav test/a/2.wav", {}, "Give one of those"),
        ("a/1.wav b/2.wav", {"groups.csv": "file,group\na/1.wav,x"}, "no group for b/2.wav"),
    ],
)
def test_a_folder_that_would_mislead_training_is_refused(load, recordings, tables, cause):
    with pytest.raises(EarpostError, match=cause):
        load(recordings, tables)


def test_spellings_are_one_class_and_others_can_be_left_out(load):
    table = {"l.csv": f"{SHEET}a,1,2,Rumble\na,3,4,rumble \na,5,6,truck"}
    assert load("a.wav", table).classes == ("rumble", "truck")
    assert starts(load("a.wav", table, labels=["RUMBLE"])) == {"a.wav": [1, 3]}
    with pytest.raises(EarpostError, match="no label 'axe'"):
        load("a.wav", table, labels=["axe"])


def test_labels_with_no_class(load):
    assert load("a.wav", {"a.txt": "1\t2"}).classes == ("call",)
    assert load("a.wav", {"a.txt": "1\t2"}, labels=["rumble"]).classes == ("rumble",)
    (recording,) = load("a.wav", {"a.txt": "1\t2\tx\n3\t4\n5\t6\ty"}).recordings
    assert recording.checked == ((0, 3), (4, 10))


def test_a_point_label_gets_the_usual_length(load):
    (recording,) = load("a.wav", {"a.txt": "1\t3\tx\n6\t6\tx"}).recordings
    assert (recording.labels[1].start_s, recording.labels[1].end_s) == (5, 7)


def test_class_folders_are_clips_in_their_groups(load):
    groups = "Group;File\nEcho;a\\1.wav\necho ;b\\1.wav\nEnid;b\\2.wav"
    dataset = load("a/1.wav b/1.wav b/2.wav", {"groups.csv": groups, "a/broken.wav": "?"})
    assert dataset.clips and dataset.classes == ("a", "b")
    assert [each.group for each in dataset.recordings] == ["Echo", "Echo", "Enid"]
    assert "broken.wav" in dataset.notes[0]


def test_a_review_vouches_only_for_what_was_judged(load):
    tables = {"review.csv": f"{REVIEW}a.wav,1,2,x,accepted\na.wav,5,6,not x,rejected"}
    (recording,) = load("a.wav b.wav", tables).recordings
    assert [label.name for label in recording.labels] == ["x"]
    assert (recording.checked, recording.rejected) == (((1, 2), (5, 6)), ((5, 6),))


def checked(dataset, name):
    (recording,) = dataset.recordings
    return checked_for(name, recording.checked_spans, recording.partly_checked)


def test_a_decision_checks_only_the_classes_that_it_is_about(load):
    rows = [
        "a,1,2,owl,accepted,owl",
        "a,3,4,frog,accepted,frog",
        "a,5,6,not owl,rejected,owl",
        "a,7,8,frog,accepted,owl",
        "a,9,10,,checked,",
    ]
    table = {"review.csv": "\n".join(["file,start,end,label,Review,Offered Class", *rows])}
    dataset = load("a.wav", table)
    assert checked(dataset, "owl") == ((1, 2), (5, 6), (7, 8), (9, 10))
    assert checked(dataset, "frog") == ((3, 4), (7, 8), (9, 10))
    (frogs,) = load("a.wav", table, labels=["frog"]).recordings
    assert (frogs.checked, frogs.partly_checked) == (((3, 4), (7, 8), (9, 10)), ())


def test_a_verdict_on_a_detectors_row_checks_only_its_class(load):
    rows = "a,1,2,owl,0.9,1\na,3,4.5,frog,0.8,1\na,4,6,owl,0.7,0"
    dataset = load("a.wav", {"judged.csv": f"file,start,end,label,score,correct\n{rows}"})
    assert (checked(dataset, "owl"), checked(dataset, "frog")) == (((1, 2), (4, 6)), ((3, 4.5),))


def test_a_doubtful_call_is_not_background_under_the_label_of_another(load):
    dataset = load("a.wav", {"a.txt": "1\t2\towl\n4\t6\tfrog\n5\t7\towl?"})
    assert checked(dataset, "owl") == ((0, 5), (7, 10))
    assert checked(dataset, "frog") == ((0, 6), (7, 10))


def test_rejections_count_where_the_detector_had_another_word_for_the_call(load):
    tables = {"a.txt": "1\t2\telephant", "review.csv": f"{REVIEW}b,5,6,not rumble,rejected"}
    assert load("a.wav b.wav", tables).recordings[1].checked == ((5, 6),)


def test_a_review_corrects_existing_labels(load):
    review = (
        f"{REVIEW}a,1.2,2.2,x,accepted\na,3,4,not x,rejected\na,5,6,y,accepted\na,8,9,x,accepted"
    )
    tables = {"a.txt": "1\t2\tx\n3\t4\tx\n5\t6\tx", "review.csv": review}
    (recording,) = load("a.wav", tables).recordings
    assert [(label.start_s, label.name) for label in recording.labels] == [
        (1, "x"),
        (5, "y"),
        (8, "x"),
    ]
    assert (recording.checked, recording.rejected) == (None, ((3, 4),))


def test_the_later_review_stands_and_rounding_does_not_matter(load):
    head = "file,start,end,label,Review,Review Saved\n"
    tables = {
        "a.txt": "1.005\t2.675\tx",
        "first.csv": f"{head}a,5,6,x,accepted,2024-01-01 12:00+03:00\na,7,8,not x,rejected,",
        "again.csv": f"{head}a,5,6,not x,rejected,2024-01-01T10:00Z\n"
        "a,1.0051,2.6749,y,accepted,2024-01-01T10:00Z",
    }
    (recording,) = load("a.wav", tables).recordings
    assert [label.name for label in recording.labels] == ["y"]
    assert recording.rejected == ((5, 6), (7, 8))


def test_a_review_reaches_its_archive_and_not_a_namesake(load, tmp_path):
    far = save(tmp_path / "archive" / "a.wav", noise(10, seed=1))
    dataset = load("a.wav", {"a.txt": "1\t2\tx", "review.csv": f"{REVIEW}{far},5,6,x,accepted"})
    assert starts(dataset) == {"a.wav": [1], str(far): [5]}


def test_tables_in_the_first_release_s_form_keep_their_meaning(load, tmp_path):
    raven = "Selection|View|Channel|Begin Time (s)|End Time (s)|Low Freq (Hz)|High Freq (Hz)"
    raven += "|Begin File|File Offset (s)|Annotation"
    path = tmp_path / "data" / "b.wav"
    call = "1|Spectrogram 1|1|11.0000|12.5000|10.0|250.0|b.wav|1.0000|rumble"
    other = "2|Spectrogram 1|1|15.0000|16.0000|10.0|250.0|b.wav|5.0000|not rumble"
    found = f"{raven}|Score|Clock Time|Clock Source|Detector|Begin Path\n"
    found += f"{call}|0.971|||earpost 497559c3|{path}\n"
    review = f"{raven}|Review|Review Saved|Score|Begin Path\n"
    review += f"{call}|accepted|2027-01-02T13:15:37.116Z|0.971|{path}\n"
    review += f"{other}|rejected|2027-01-02T13:15:37.116Z|0.955|{path}\n"
    quiet, heard = load("a.wav b.wav", {"found.txt": found.replace("|", "\t")}).recordings
    assert (quiet.labels, heard.labels) == ((), (Label(1, 2.5, "rumble", 10, 250),))
    (tmp_path / "data" / "found.txt").unlink()
    (judged,) = load("", {"review-1.txt": review.replace("|", "\t")}).recordings
    assert (judged.labels, judged.rejected) == (heard.labels, ((5, 6),))
    assert judged.checked == ((1, 2.5), (5, 6))


def test_detections_beside_the_labels_are_not_labels(load):
    tables = {"a.txt": "1\t2\tx", "found.csv": "file,start,end,detector\na.wav,5,6,earpost 1"}
    assert starts(load("a.wav", tables | {"a.wav.earpost.txt": "7\t8\tx"})) == {"a.wav": [1]}


spans = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6)).map(lambda s: (s[0], sum(s))))


@given(spans, spans)
def test_span_sets_agree_with_sets_of_seconds(these, those):
    def seconds(of):
        return {second for span in of for second in range(*span)}

    covered = SpanSet(these)
    assert seconds(covered.removed_from(those)) == seconds(those) - seconds(these)
    assert seconds(covered.kept_of(those)) == seconds(those) & seconds(these)
    assert all(covered.holds(at + 0.5) == (at in seconds(these)) for at in range(40))
    assert all(covered.overlaps(span) == bool(seconds([span]) & seconds(these)) for span in those)


@given(spans, spans)
def test_things_near_a_time_include_all_that_touch_it_and_no_distant_short_one(these, those):
    things = ByTime([*these, (0, 1000)], lambda span: span)
    for start, end in those:
        near = things.near((start, end))
        assert [x for x in near if x[1] >= start] == [
            x for x in things.things if x[0] <= end and x[1] >= start
        ]
        assert all(x[1] > start - 8 for x in near)


def test_a_repeated_label_is_noted_and_two_calls_in_different_bands_are_kept(tmp_path):
    save(tmp_path / "a.wav")
    rows = ["1,2,call,100,200", "1,2,call,300,400", "1,2,call,100,200", "5,6,call,,", "5,6,call,,"]
    (tmp_path / "a.csv").write_text("\n".join(["start,end,label,low,high", *rows]))
    dataset = load_dataset(tmp_path)
    assert [label.low_hz for label in dataset.recordings[0].labels] == [100, 300, None]
    assert dataset.notes == ("Left out 2 labels with another's class and times.",)


def test_a_class_folder_whose_name_is_not_text_is_refused(tmp_path):
    for name in ("roar", "other"):
        save(tmp_path / name / "a.wav")
    (tmp_path / "other").rename(tmp_path / "caf\udce9")
    with pytest.raises(EarpostError, match="not named in UTF-8"):
        load_dataset(tmp_path)


def classes_by_clip(dataset):
    assert dataset.clips
    assert all(label.span == (0, 10) for each in dataset.recordings for label in each.labels)
    return {each.name: [label.name for label in each.labels] for each in dataset.recordings}


def test_background_clips_and_those_of_unwanted_classes_have_no_label(load):
    dataset = load("owl/1.wav frog/1.wav Noise/1.wav", {})
    assert (dataset.classes, dataset.background) == (("frog", "owl"), "Noise")
    assert [clip.label for clip in clips_of(dataset)] == ["Noise", "frog", "owl"]
    wanted = {"Noise/1.wav": [], "frog/1.wav": [], "owl/1.wav": ["owl"]}
    assert classes_by_clip(load("", {}, labels=["owl"])) == wanted


@pytest.mark.parametrize(
    ("recordings", "wanted"),
    [
        ("1.wav 2.wav", [["data"], ["data"]]),
        ("owl/1.wav owl/2.wav", [["owl"], ["owl"]]),
        ("1.wav background/2.wav", [["data"], []]),
    ],
)
def test_one_folder_of_examples_is_a_class(load, recordings, wanted):
    assert list(classes_by_clip(load(recordings, {})).values()) == wanted


def test_a_folder_of_long_recordings_is_not_taken_for_examples_unless_asked(tmp_path):
    for name in "ab":
        save(tmp_path / "site" / f"{name}.wav", noise(60))
    with pytest.raises(EarpostError, match="give --label 'site'"):
        load_dataset(tmp_path / "site")
    assert load_dataset(tmp_path / "site", labels=["site"]).classes == ("site",)
