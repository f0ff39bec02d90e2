"""A site's images from its one file, and `flash` and `inspect` on them."""

import pytest

from earpost.boards import flash as flashing
from earpost.boards.images import read_exported
from earpost.boards.keys import read_keys
from earpost.gateway.config import load_config
from earpost.reports.inspection import inspect
from earpost.site.export import export_site
from earpost_codegen.errors import EarpostError
from support.cli import earpost, earpost_error
from support.manual import ROOT, blocks

SITE = """
zone = "Africa/Nairobi"
model = "rumble"
threshold = 0.8
hours = "18:00-06:00"
radio = {region = "eu868", spreading_factor = 10}
[posts.north]
name = "North gate"
[posts."../ford"]
board = "esp32-s3"
hours = "20:00-04:00"
recall = 0.5
[posts.office]
radio = false
[posts.stolen]
retired = true
"""


def export(folder, text):
    (folder / "site.toml").write_text(text)
    return export_site(folder / "site.toml", folder / "images", keys=folder / "keys.toml")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    export(folder, SITE)
    return folder


@pytest.mark.boards
def test_every_image_agrees_with_the_file_and_its_exceptions(site):
    names = ["ford", "north.uf2", "office.uf2", "receiver.uf2"]
    assert sorted(path.name for path in site.glob("images/[!.]*")) == [*names, "sheet.txt"]
    ford, north, office, receiver = (inspect(site / "images" / name).facts for name in names)
    assert ford["radio"] == north["radio"] == receiver["radio"]
    assert "SF10" in north["radio"] and office["radio"] == "no radio"
    assert (north["listens"], north["threshold"]) == ("15:00-03:00 UTC", "0.800")
    assert (ford["post"], ford["chip"], ford["listens"]) == (
        "../ford",
        "esp32-s3",
        "17:00-01:00 UTC",
    )
    keys = read_keys(site / "keys.toml")
    assert {name: list(each.models) for name, each in keys.items()} == {
        "north": [north["model"]],
        "../ford": [ford["model"]],
    }
    assert ford["model"] != north["model"]
    assert {path.stat().st_mode & 0o77 for path in site.glob("images/*.*[2t]")} == {0}
    sheet = (site / "images/sheet.txt").read_text()
    assert "north.uf2\n  goes to  North gate" in sheet and keys["north"].key not in sheet


@pytest.mark.boards
def test_an_image_is_what_the_options_for_one_post_give(site, tmp_path):
    options = "--threshold 0.8 --hours 18:00-06:00 --zone +03:00 --post north --radio sx1262"
    radio = ("--region", "EU868", "--spreading-factor", 10, "--keys", site / "keys.toml")
    said = earpost(
        "export", "rumble", *options.split(), *radio, "--format", "uf2", "-o", tmp_path / "one.uf2"
    )
    assert (tmp_path / "one.uf2").read_bytes() == (site / "images/north.uf2").read_bytes()
    assert "Threshold 0.800: expect" in said


@pytest.mark.boards
def test_flash_puts_an_image_on_its_board_unchanged(site, monkeypatch):
    monkeypatch.setattr(flashing, "copy_uf2", lambda data, **_: data)
    monkeypatch.setattr(flashing, "install", lambda files, chip, port: (files, chip))
    north, ford = site / "images/north.uf2", site / "images/ford"
    assert flashing.flash(read_exported(north)) == north.read_bytes()
    files = {path.name: path.read_bytes() for path in ford.iterdir()}
    assert flashing.flash(read_exported(ford)) == (files, "esp32-s3")
    assert "not an RP2040's boot drive" in earpost_error("flash", north, "--drive", site)
    assert "--post would have no effect" in earpost_error(
        "flash", north, "--post", "x", "--drive", site
    )


@pytest.mark.boards
@pytest.mark.parametrize(
    "damage",
    [
        lambda d: d[:-512],
        lambda d: b"",
        lambda d: d.replace(b"north", b"south"),
        lambda d: d[:1036] + b"\xff" * 4 + d[1040:],
    ],
)
def test_a_damaged_image_is_refused(site, tmp_path, damage):
    (tmp_path / "x.uf2").write_bytes(damage((site / "images/north.uf2").read_bytes()))
    with pytest.raises(EarpostError, match="not a whole image"):
        read_exported(tmp_path / "x.uf2")


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ('model = "rumble"', "", r"\[posts.north\]: has no model"),
        ("spreading_factor = 10", "power_dbm = 30", r"\[radio\]: power_dbm 30"),
        ("esp32-s3", "esp8266", r"ford\]: .*esp8266"),
        ("posts.office", "posts.Receiver", "same file name"),
        ("retired = true", '[rules.a]\nkind = "calls"\nlabels = ["elephant"]', "'elephant'"),
        ("retired = true", '[rules.a]\nkind = "calls"\nposts = ["nort"]', "'nort'"),
    ],
)
def test_a_mistake_is_named_and_no_image_or_key_is_written(tmp_path, before, after, cause):
    with pytest.raises(EarpostError, match=f"site.toml: .*{cause}"):
        export(tmp_path, SITE.replace(before, after))
    assert [path.name for path in tmp_path.iterdir()] == ["site.toml"]


def test_the_manuals_file_is_read(tmp_path):
    (path := tmp_path / "site.toml").write_text(blocks(ROOT / "docs/gateway.md", "toml")[0][1])
    assert load_config(path).outputs_of(load_config(path).rules["quiet"]) == ["keeper"]
