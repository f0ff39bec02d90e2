"""The Pico's current, hours, battery and clips, in rp2040js."""

from dataclasses import asdict, replace

import numpy as np
import pytest
from msgspec.structs import replace as rewired

from earpost.boards import pico_current
from earpost.boards.post import make_post
from earpost.boards.power import pico_ma
from earpost.boards.serial.collection import collect
from earpost.model import Model, load_model
from earpost_codegen.boards.board import load_board
from earpost_codegen.emit_uf2 import MODEL_OFFSET, flashed
from earpost_codegen.settings import NodeSettings
from earpost_sim.node.client import Client
from earpost_sim.node.messages import DetectionReport, Fault, MicrophoneState, Status
from earpost_sim.node.wire import Command
from earpost_sim.rp2040 import BLANK_FLASH, Rp2040
from earpost_sim.targets import pico as pico_target
from support.detector import small_model
from support.firmware import assert_equals_twin, hiss, one_call, pico_post, wait_for

pytestmark = pytest.mark.boards

MIDNIGHT_S = 1_799_971_200


def assert_predicted(fit, predicted, observed):
    """The same clocks run, and the estimate is a little above what they were seen to draw."""
    assert observed.cpu_mhz <= predicted.cpu_mhz
    for name, value in asdict(observed).items():
        if name not in ("cpu_mhz", "block_mhz"):
            assert value == pytest.approx(getattr(predicted, name), abs=0.03), name
    for block, mhz in observed.block_mhz.items():
        assert mhz == pytest.approx(predicted.block_mhz.get(block, 0), abs=0.1), block
    observed_ma = pico_ma(fit, observed, 3.7)
    assert observed_ma <= pico_ma(fit, predicted, 3.7) * 1.001 <= 1.1 * observed_ma
    return observed_ma


def test_the_estimate_follows_the_clocks_that_run_with_the_rumble_model():
    model = load_model("rumble")
    fit = make_post(model, "pico").fit
    settings = NodeSettings(listen_from_s=0, listen_until_s=12 * 3600)
    with pico_post(model, settings=settings) as pico:
        pico.play(hiss(20))
        pico.run(10)  # until the model's context is full
        pico.usage()
        pico.run(5)
        listening_ma = assert_predicted(fit, pico_current.listening_usage(fit), pico.usage())
        assert Client(pico).ask(Command.CLOCK, MIDNIGHT_S + 13 * 3600).overruns == 0
        pico.run(1)
        pico.usage()
        pico.run(120)
        resting_ma = assert_predicted(fit, pico_current.resting_usage(fit), pico.usage())
    print(f"{listening_ma:.2f} mA listening, and {resting_ma:.2f} mA resting")
    assert listening_ma <= 3.0 and (listening_ma + resting_ma) / 2 <= 2.0


def test_the_estimate_counts_the_pll_and_the_regulator_of_an_analog_post():
    fit = make_post(small_model(), "pico-analog").fit
    with pico_post(small_model(), "pico-analog") as pico:
        pico.run(1)
        pico.usage()
        pico.run(1)
        observed = pico.usage()
    assert (observed.pll, observed.adc, observed.low_ripple) == pytest.approx((1, 1, 1))
    assert_predicted(fit, pico_current.listening_usage(fit), replace(observed, microphone=1))


@pytest.mark.parametrize(("board", "bits"), [("pico", 24), ("pico-analog", 12)])
def test_after_a_rest_the_audio_still_equals_the_twin(board, bits):
    model, samples = small_model(), one_call() >> 32 - bits << 32 - bits
    settings = NodeSettings(listen_from_s=3, listen_until_s=0)
    with pico_post(model, board, settings=settings) as pico:
        pico.run(1)
        assert Client(pico).ask(Command.CLOCK, MIDNIGHT_S).microphone == MicrophoneState.RESTING
        pico.run(3.5)
        assert_equals_twin(model, samples, pico_target.trace(pico, model.image, samples))


def test_an_empty_battery_is_reported_and_then_switched_off():
    board = rewired(load_board("pico"), power_off=22)
    with pico_post(small_model(), board, settings=NodeSettings(listen_until_s=1)) as pico:
        Client(pico).ask(Command.CLOCK, MIDNIGHT_S + 10)  # A resting post is quick to emulate.
        pico.set_battery(2900)
        pico.run(40)
        assert Client(pico).ask().faults == Fault.BATTERY | Fault.EMPTY
        assert not pico.pin_is_high("power_off")
        pico.run(600)
        assert pico.pin_is_high("power_off")


def test_a_call_is_kept_through_the_slowest_erases_a_power_cut_and_a_new_uf2(tmp_path):
    model, used = small_model(), b"\x55" * len(BLANK_FLASH)
    post = make_post(model, "pico", settings=NodeSettings("ford"))
    before = flashed(post.uf2(), used)
    with Rp2040(before, post.fit.board, erase_ms=400) as pico:
        pico.play(np.concatenate([hiss(2), one_call(), hiss(5)]))
        wait_for(pico, Status)  # A command that came before this would be lost, and sent again.
        client = Client(pico)
        client.ask(Command.CLOCK, MIDNIGHT_S)
        booted_s = MIDNIGHT_S - client.latest.uptime_ms / 1000
        report = wait_for(pico, DetectionReport).body
        pico.run(2.5)
        assert Client(pico).ask().overruns == 0 and pico.erases > 3
        flash = pico.flash()
    model_end = MODEL_OFFSET + len(model.image)
    for start, end in ((0, 128 * 1024), (264 * 1024, 328 * 1024), (380 * 1024, model_end)):
        assert flash[start:end] == before[start:end], "the firmware, queue and model are untouched"
    with pico_post(model, settings=NodeSettings(evidence=False), flash=flash) as pico:
        wait_for(pico, Status)
        clip = collect(pico, tmp_path).clips[0]
    call = clip.calls[0]
    assert clip.path.name.startswith("ford_") and call.score == report.score_q16 / 2**16
    assert clip.start.timestamp() + call.start_s - booted_s == pytest.approx(
        report.start_ms / 1000, abs=0.2
    )
    found = [each.span for each in Model.of(model).detect(clip.path)]
    assert pytest.approx(call.span, abs=0.6) in found
