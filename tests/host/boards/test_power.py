"""Planning a post: its hours, its clips and its battery."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from earpost.boards.evidence import capacity_s, fit_with_clips, kept_audio
from earpost.boards.hours import read_hours, read_zone
from earpost.boards.planning import plan_post
from earpost.boards.post import make_post
from earpost.boards.power import Deployment, estimates
from earpost.model import load_model
from earpost_codegen.boards.board import load_board
from earpost_codegen.errors import EarpostError
from earpost_codegen.radio.settings import RadioPlan


@pytest.fixture(scope="module")
def rumble():
    return load_model("rumble")


@pytest.mark.parametrize("hours", ["18:00-06:00", "18-6", " 18.00 \N{EN DASH} 06.00", "18h to 6h"])
@pytest.mark.parametrize("zone", ["Africa/Nairobi", "+03:00", "UTC+3"])
def test_hours_are_read_as_people_write_them(hours, zone):
    assert read_hours(hours).in_utc(read_zone(zone)) == (15 * 3600, 3 * 3600)


@pytest.mark.parametrize("zone", ["Europe/Oslo", "America/Santiago", "Asia/Kathmandu"])
def test_the_hours_cover_the_local_ones_in_summer_and_winter(zone):
    from_s, until_s = read_hours("20:30-04:00").in_utc(read_zone(zone))
    assert (until_s - from_s) % 86400 <= 8.5 * 3600
    for days in range(0, 365, 30):
        day = datetime.now(ZoneInfo(zone)) + timedelta(days=days)
        for hour, minute in ((20, 30), (3, 59)):
            time_s = day.replace(hour=hour, minute=minute, second=0).astimezone(UTC).timestamp()
            assert (time_s - from_s) % 86400 < (until_s - from_s) % 86400


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hours": "18:00-06:00"}, "--zone"),
        ({"hours": "6pm-6am", "zone": "+1"}, "18:00-06:00"),
        ({"hours": "25-6", "zone": "+1"}, "cannot be read"),
        ({"hours": "6-6", "zone": "+1"}, "same time"),
        ({"hours": "18-6", "zone": "Mars/Olympus"}, "'Mars/Olympus' is no zone"),
        ({"battery": "potato"}, "li-ion"),
    ],
)
def test_a_mistaken_plan_names_the_way_out(rumble, options, message):
    with pytest.raises(EarpostError, match=message):
        plan_post(rumble, **options)


def test_a_rumble_post_meets_its_budget(rumble):
    def current_ma(**options):
        return make_post(rumble, "pico", settings=plan_post(rumble, **options).settings).power()

    assert current_ma().current_ma <= 3.0
    assert current_ma(hours="18-6", zone="+3").current_ma <= 2.0


def test_clips_are_kept_at_a_rate_that_covers_the_models_band(rumble):
    _, clips = fit_with_clips(rumble, load_board("pico"))
    assert 2 * rumble.band_hz[1] <= kept_audio(rumble).rate_hz == 16000 / clips.step <= 2000
    assert capacity_s(clips, 16000) > 100 * 15
    _, none = fit_with_clips(rumble, load_board("pico"), evidence=False)
    assert (none.step, none.sectors) == (0, clips.sectors), "old clips can still be fetched"


def test_the_radio_the_microphone_and_the_battery_all_count(rumble):
    def pico(**options):
        return estimates(rumble, Deployment(**options))[0]

    plain, radio = pico(), RadioPlan("sx1262", "EU868", power_dbm=14, health_s=3600)
    charge_mas = (976 + 24) * (90 * radio.airtime_ms / 1000 + 4)
    added_ma = pico(radio=radio, messages_per_day=976).current_ma - plain.current_ma
    assert added_ma == pytest.approx(charge_mas / 86400, rel=0.1)
    assert pico(microphone="inmp441").current_ma - plain.current_ma == pytest.approx(2, abs=0.15)
    assert pico(battery="2-alkaline").current_ma == pytest.approx(plain.current_ma * 3.7 / 2.5)
    assert pico(battery_mah=plain.season_mah).battery_days == pytest.approx(120)
    assert pico(sun_hours=1).panel_w == pytest.approx(2 * plain.panel_w)
    with pytest.raises(EarpostError, match="ICS-43434"):
        pico(microphone="shure")
