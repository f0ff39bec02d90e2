from pathlib import Path

import pytest

from earpost.archive.design import SurveyDesign
from earpost.archive.hearing import ScannedRecording
from earpost.archive.scan import Scan
from earpost.archive.sites import assign_sites
from earpost_codegen.errors import EarpostError

NAMES = ["north/card 1/SM1_0600.wav", "south/SM1_0600.wav", "south/SM2_0700.flac", "loose.wav"]
FILES = [Path("season", name) for name in NAMES]


def assigned(tmp_path, text):
    (tmp_path / "sites.csv").write_text(text)
    return assign_sites(FILES, [Path("season")], tmp_path / "sites.csv")


def test_a_site_is_the_folder_under_the_one_given():
    sites = assign_sites(FILES, [Path("season")])
    assert list(sites.of.values()) == ["north", "south", "south", "season"]
    assert list(assign_sites(FILES[:2], FILES[:2]).of.values()) == ["card 1", "south"]


def test_sites_are_not_merged_because_their_cards_have_one_name():
    with pytest.raises(EarpostError, match="would all be the one site 'Data'"):
        assign_sites([Path("a/Data/1.wav"), Path("b/Data/1.wav")], [Path("a"), Path("b")])


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("folder,site\nNorth,A\nsouth/,B\n", ["A", "B", "B", "season"]),
        (
            "Site ID;File name\nA;card 1\\SM1_0600.WAV\nB;SM2_0700.wav\n",
            ["A", "south", "B", "season"],
        ),
        ("site,file\nA,D:\\x\\north\\card 1\\SM1_0600.wav\n", ["A", "south", "south", "season"]),
        ("site,recorder\nA,SM1\nB,SM2\n", ["A", "A", "B", "season"]),
        ("site,folder,file\nA,south,SM1_0600.wav\nB,south,\n", ["north", "A", "B", "season"]),
        ("Our plots\n\nstation\tlat\tlon\nNORTH\t1\t2\n", ["NORTH", "south", "south", "season"]),
    ],
)
def test_a_table_names_sites_by_file_folder_or_recorder(tmp_path, text, wanted):
    sites = assigned(tmp_path, text)
    assert list(sites.of.values()) == wanted and "has no row for" in sites.notes[0]


def test_positions_are_read_as_people_type_them(tmp_path):
    text = "Site;Latitude (deg);decimalLongitude\n"
    text += "north;-1,25;3,65E+01\nsouth;2.5° S;3 W\neast;n/a;\nTotal;1;1\n"
    assert assigned(tmp_path, text).listed == {
        "north": (-1.25, 36.5),
        "south": (-2.5, -3),
        "east": None,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("site,lat,lon\nnorth,136,1\n", "line 2: '136' is no position"),
        ("site,lat,lon\nnorth,1,1\nNorth,2,1\n", "line 3: gives north a second position"),
        ("site,folder\nA,north\nB,north\n", "line 3: puts 'north' at B"),
        ("site,lat,lon\nnorth,1,5,36,5\n", "has 5 cells under 3 headings"),
        ("site,folder\nA,east\n", "names none of the recordings"),
        ("a,b\n1,2\n", "has no heading row"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, cause):
    with pytest.raises(EarpostError, match=cause):
        assigned(tmp_path, text)


def test_a_review_sees_the_surveys_sites_and_occasions():
    first, later, untimed = (
        Path("season", name)
        for name in ("a/20240101_115900.wav", "b/20240104_030000.wav", "b/x.wav")
    )
    found = Scan(dict.fromkeys([first, later, untimed], ScannedRecording(120, ())), {})
    design = SurveyDesign(found, "season", occasion="2 nights")
    assert design.site(later) == "b" and design.occasion(untimed, 0) is None
    assert [design.occasion(path, 90) for path in (first, later)] == ["2023-12-31", "2024-01-02"]
