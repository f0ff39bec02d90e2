"""A post: a model on a board, with its settings."""

from dataclasses import dataclass, replace
from pathlib import Path

from earpost.boards.batteries import kind_with_limits
from earpost.boards.evidence import capacity_s, fit_with_clips
from earpost.boards.power import BATTERY_MAH, Deployment, Power, estimate
from earpost.progress import tell
from earpost.stored_model import StoredModel
from earpost.wording import length
from earpost_codegen import emit_micropython, emit_uf2
from earpost_codegen.boards.board import Board, RadioKind, load_board
from earpost_codegen.boards.chips import ChipName
from earpost_codegen.boards.fit import Fit, fit
from earpost_codegen.errors import EarpostError
from earpost_codegen.radio.settings import RadioPlan
from earpost_codegen.settings import NodeSettings
from earpost_sim import kernel
from earpost_sim.node.trace import self_test


@dataclass(frozen=True)
class Post:
    fit: Fit
    image: bytes  #: empty for a receiver
    settings: NodeSettings

    @property
    def keyed(self) -> bool:
        return bool(self.settings.radio) and not self.settings.receiver

    def uf2(self) -> bytes:
        return emit_uf2.uf2(self.fit, self.image, self.settings)

    def micropython_files(self) -> dict[str, bytes]:
        return emit_micropython.post(self.fit, self.image, self.settings)

    @property
    def chip(self) -> ChipName:
        return self.fit.board.chip

    @property
    def contents(self) -> bytes | dict[str, bytes]:
        """What goes on the board: the UF2, or the files for MicroPython."""
        return self.micropython_files() if self.fit.micropython else self.uf2()

    def power(self, radio: RadioPlan | None = None, battery_mah: float = BATTERY_MAH) -> Power:
        """The estimated current and battery life, in the post's hours and with this radio."""
        use = Deployment(
            listening_hours=24 * self.settings.listening_share,
            radio=radio,
            battery=kind_with_limits(self.settings),
            battery_mah=battery_mah,
        )
        return estimate(self.fit, use)

    def summary(self) -> str:
        place = f"board {self.fit.board.name} at {self.fit.clock_mhz} MHz"
        if not self.image:
            return f"a receiver on {place}"
        info, microphone = kernel.inspect(self.image), self.fit.microphone
        if microphone:
            place += f" with the microphone {microphone.name}"
        if self.settings.evidence:
            clips = f"up to {length(capacity_s(self.settings.clips, info.rate_hz))} of clips"
        else:
            clips = "no clips"
        return (
            f"model {info.model_id:08x} on {place}, keeping {clips}, and drawing an estimated "
            f"{self.power().current_ma:.1f} mA without a radio"
        )


def make_post(
    model: StoredModel | None,
    board: Board | str | Path,
    *,
    settings: NodeSettings | None = None,
    radio: RadioKind | None = None,
    micropython: bool = False,
) -> Post:
    """Refuses what the board cannot run. `radio` names the radio that `settings` are for."""
    settings = settings or NodeSettings()
    board = (board if isinstance(board, Board) else load_board(board)).using(radio)
    if bool(settings.radio) != bool(radio):
        raise EarpostError("`radio` and the radio's settings go together. Give both or neither.")
    if settings.deterrent.stimuli > len(board.stimuli):
        raise EarpostError(
            f"the deterrent has {settings.deterrent.stimuli} stimuli, and board {board.name} has "
            f"pins for {len(board.stimuli)}. Add pins to `stimuli` in a copy of the board file."
        )
    if settings.receiver:
        return Post(fit(None, board, micropython=micropython), b"", settings)
    image = image_of(model)
    assert model is not None
    needs = kernel.inspect(image)
    if not needs.threshold_q16:
        raise EarpostError(
            "this model forms no events, so a post would report nothing. Use --format c."
        )
    fitted, clips = fit_with_clips(
        model, board, micropython=micropython, evidence=settings.evidence
    )
    fitted.require()
    if settings.evidence and not clips.step:
        tell([f"Board {board.name} has too little memory to keep clips with this model."])
    plain_mhz = fit(needs, board, micropython=micropython).clock_mhz
    if plain_mhz < fitted.clock_mhz:
        tell([f"With --no-evidence, {plain_mhz} MHz would do, and the battery would last longer."])
    settings = replace(settings, self_test=self_test(image), evidence=bool(clips.step), clips=clips)
    return Post(fitted, image, settings)


def image_of(model: StoredModel | None) -> bytes:
    if model is None:
        raise EarpostError("only a receiver needs no model. Name a MODEL.")
    if not model.image:
        raise EarpostError("this model tracks birds and runs on a computer alone: `earpost track`.")
    return model.image
