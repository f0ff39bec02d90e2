"""The current and battery life of a post: estimates from emulation and datasheets."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from earpost.boards import pico_current
from earpost.boards.batteries import DEFAULT_BATTERY, battery_kind
from earpost.boards.evidence import fit_with_clips
from earpost.stored_model import StoredModel
from earpost_codegen.boards.board import Board, board_names, load_board
from earpost_codegen.boards.chips import CHIPS
from earpost_codegen.boards.fit import Fit
from earpost_codegen.boards.microphones import MICROPHONES, modes_of
from earpost_codegen.errors import EarpostError
from earpost_codegen.radio.settings import RadioPlan
from earpost_sim.rp2040.usage import ChipUsage

BATTERY_MAH = 3000.0
USABLE = 0.8
ASSUMPTIONS = (
    "Currents are estimates from cycle counts and published figures, not measurements. They are "
    "taken at the battery, include the microphone, and leave out USB, alarms, and a development "
    f"board's LED and USB bridge. {USABLE:.0%} of the battery is taken as usable."
)

_REGULATOR_EFFICIENCY = 0.85
_ANALOG_MICROPHONE_MA = 2.2  # an assumption for a capsule and its amplifier, which never sleep
#: What an SX1262 draws while it transmits, by dBm, with its amplifier set up for 22 dBm.
_TRANSMIT_MA = {14: 90, 20: 102, 22: 118}
_REPLY_MAS = 10 * 0.4  # Each message is followed by about 0.4 s of receiving, at 10 mA.
_PANEL_V = 6.0
_PANEL_YIELD = 0.6  # what dirt, heat and the charger leave of a panel's rated current
_DARK_DAYS = 14


@dataclass(frozen=True)
class Deployment:
    """How a post is used and powered."""

    listening_hours: float = 24  #: a day
    radio: RadioPlan | None = None
    messages_per_day: float = 50  #: about calls; the radio's health reports are added
    microphone: str | None = None  #: None for the I2S part that draws least
    evidence: bool = True
    battery: str = DEFAULT_BATTERY
    battery_mah: float = BATTERY_MAH
    season_days: float = 120
    sun_hours: float = 2  #: of full sun on a solar panel, each day

    def __post_init__(self) -> None:
        battery_kind(self.battery)
        if not modes_of(self.microphone):
            known = ", ".join(dict.fromkeys(mode.name for mode in MICROPHONES))
            raise EarpostError(f"{self.microphone}: no such microphone. Choose from {known}.")
        for name, low, high in (
            ("listening_hours", 0, 24),
            ("messages_per_day", 0, 1e5),
            ("battery_mah", 1, 1e7),
            ("season_days", 1, 3660),
            ("sun_hours", 0.01, 12),
        ):
            if not low <= getattr(self, name) <= high:
                raise EarpostError(f"{name} is {getattr(self, name)}. Give {low} to {high:.0f}.")


@dataclass(frozen=True)
class Power:
    board: str
    clock_mhz: int
    busy: float
    microphone: str
    current_ma: float  #: the mean at the battery, with the radio
    radio_ma: float
    battery_days: float
    season_mah: float  #: the battery that lasts the season by itself
    panel_w: float  #: or a 6 V solar panel that keeps the post going,
    panel_battery_mah: float  #: with a battery for two weeks without sun
    problem: str | None  #: why the model does not fit; the figures then mean nothing


def estimate(fit: Fit, deployment: Deployment | None = None) -> Power:
    use = deployment or Deployment()
    volts, share = battery_kind(use.battery).volts, use.listening_hours / 24
    if fit.micropython:
        chip = CHIPS[fit.board.chip]
        asleep_ma, running_ma = chip.currents[fit.clock_mhz]
        chip_ma = share * (asleep_ma + (running_ma - asleep_ma) * min(fit.busy, 1))
        chip_ma += (1 - share) * (chip.light_sleep_ma or asleep_ma)
        current_ma = _from_battery(chip_ma + _microphone_ma(fit, share), fit, volts)
    else:
        current_ma = share * pico_ma(fit, pico_current.listening_usage(fit), volts)
        current_ma += (1 - share) * pico_ma(fit, pico_current.resting_usage(fit), volts)
    radio_ma = _from_battery(_radio_ma(use), fit, volts)
    daily_mah = 24 * (current_ma + radio_ma)
    return Power(
        board=fit.board.name,
        clock_mhz=fit.clock_mhz,
        busy=fit.busy,
        microphone=fit.microphone.name if fit.microphone else "analog",
        current_ma=current_ma + radio_ma,
        radio_ma=radio_ma,
        battery_days=use.battery_mah * USABLE / daily_mah,
        season_mah=daily_mah * use.season_days / USABLE,
        panel_w=daily_mah / use.sun_hours / _PANEL_YIELD * _PANEL_V / 1000,
        panel_battery_mah=daily_mah * _DARK_DAYS / USABLE,
        problem=fit.problem,
    )


def estimates(model: StoredModel, deployment: Deployment | None = None) -> list[Power]:
    """One for each built-in board."""
    use = deployment or Deployment()
    boards = (_equipped(load_board(name), use) for name in board_names())
    return [estimate(fit_with_clips(model, x, evidence=use.evidence)[0], use) for x in boards]


def pico_ma(fit: Fit, usage: ChipUsage, battery_v: float) -> float:
    """What a Pico and its microphone take from the battery, with the chip used in this way."""
    rail_ma = pico_current.chip_ma(usage) + _microphone_ma(fit, usage.microphone)
    return pico_current.BOARD_MW / battery_v + _from_battery(rail_ma, fit, battery_v)


def _equipped(board: Board, use: Deployment) -> Board:
    if board.microphone and not board.analog:
        board = replace(board, microphone=replace(board.microphone, part=use.microphone))
    return board.using(use.radio.part if use.radio else None)


def _microphone_ma(fit: Fit, share: float) -> float:
    if fit.microphone is None:
        return _ANALOG_MICROPHONE_MA if fit.board.analog else 0
    return share * fit.microphone.current_ma + (1 - share) * fit.microphone.asleep_ma


def _from_battery(rail_ma: float, fit: Fit, battery_v: float) -> float:
    """A Pico's regulator converts power. The linear one on an ESP32 board passes the current on."""
    if fit.board.chip != "rp2040":
        return rail_ma
    return rail_ma * pico_current.RAIL_V / battery_v / _REGULATOR_EFFICIENCY


def _radio_ma(use: Deployment) -> float:
    plan = use.radio
    if plan is None:
        return 0
    messages = min(use.messages_per_day + 86400 / plan.health_interval_s, plan.messages_per_day)
    transmit_ma = float(np.interp(plan.power, list(_TRANSMIT_MA), list(_TRANSMIT_MA.values())))
    return messages * (transmit_ma * plan.airtime_ms / 1000 + _REPLY_MAS) / 86400


def describe(boards: tuple[Power, ...], use: Deployment) -> list[str]:
    """A table of the boards, with a line on what it assumes."""
    radio = f"{use.messages_per_day:g} radio messages a day" if use.radio else "no radio"
    lines = [
        f"Listening {use.listening_hours:g} h a day, with {radio}, on a battery of "
        f"{use.battery_mah:,.0f} mAh ({use.battery}):"
    ]
    for each in boards:
        if each.problem:
            lines.append(f"  {each.board:<12} does not fit: {each.problem}")
        else:
            lines.append(
                f"  {each.board:<12}{each.clock_mhz:>4} MHz{each.busy:>6.0%} busy"
                f"{each.current_ma:>7.1f} mA{each.battery_days:>6.1f} days  {each.microphone}"
            )
    lines += [
        "",
        f"For a season of {use.season_days:g} days, a battery alone, or a 6 V panel in "
        f"{use.sun_hours:g} h of full sun a day:",
    ]
    return lines + [
        f"  {each.board:<12}{round(each.season_mah, -2):>9,.0f} mAh, or{each.panel_w:>6.1f} W "
        f"with {round(each.panel_battery_mah, -1):,.0f} mAh"
        for each in boards
        if not each.problem
    ]
