"""Reading back a whole post that `export` wrote: a UF2 file, or a folder for MicroPython."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from earpost.wording import printable
from earpost_codegen import emit_uf2, image
from earpost_codegen.boards.chips import CHIPS, ChipName
from earpost_codegen.emit_micropython import SETTINGS_FILE
from earpost_codegen.errors import EarpostError
from earpost_codegen.radio.settings import describe_packed
from earpost_codegen.scores import from_q16
from earpost_codegen.settings import NodeSettings
from earpost_sim import kernel

_FLASH_BYTES = 2 * 2**20


@dataclass(frozen=True)
class ExportedPost:
    chip: ChipName
    settings: NodeSettings
    model_image: bytes  #: empty for a receiver
    contents: bytes | dict[str, bytes]  #: the UF2, or the folder's files

    def facts(self) -> dict[str, str]:
        """What it holds, in words and without its key."""
        settings = self.settings
        facts = {
            "receiver" if settings.receiver else "post": printable(settings.name) or "unnamed",
            "chip": self.chip,
            "radio": describe_packed(settings.radio),
        }
        if not self.model_image:
            return facts
        info = kernel.inspect(self.model_image)
        ends = (settings.listen_from_s, settings.listen_until_s)
        hours = "-".join(f"{end // 3600:02}:{end // 60 % 60:02}" for end in ends)
        return facts | {
            "model": f"{info.model_id:08x}",
            "classes": printable(", ".join(image.unpack(self.model_image).classes)),
            "threshold": f"{from_q16(settings.threshold_q16 or info.threshold_q16):.3f}",
            "listens": "all day" if ends[0] == ends[1] else f"{hours} UTC",
            "evidence": "keeps clips" if settings.evidence else "keeps no clips",
        }

    def summary(self) -> str:
        return "; ".join(f"{name} {value}" for name, value in self.facts().items())


def is_exported(path: Path) -> bool:
    return path.suffix.lower() == ".uf2" or (path / SETTINGS_FILE).is_file()


def read_exported(path: Path) -> ExportedPost:
    try:
        return _read_folder(path) if path.is_dir() else _read_uf2(path)
    except (EarpostError, KeyError) as error:
        raise EarpostError(f"{path}: not a whole image from earpost. Export it again.") from error


def _read_uf2(path: Path) -> ExportedPost:
    with path.open("rb") as file:
        data = file.read(2 * _FLASH_BYTES + 1)
    flash = emit_uf2.flashed(data, b"\xff" * _FLASH_BYTES)
    settings = NodeSettings.unpack(flash[emit_uf2.SETTINGS_OFFSET :])
    return ExportedPost("rp2040", settings, _model(settings, flash[emit_uf2.MODEL_OFFSET :]), data)


def _read_folder(folder: Path) -> ExportedPost:
    files = {
        path.name: path.read_bytes()
        for path in sorted(folder.iterdir())
        if path.suffix in (".py", ".mpy", ".bin") and not path.name.startswith(".")
    }
    settings = NodeSettings.unpack(files[SETTINGS_FILE])
    line = re.search(r'^CHIP = "(.+)"', files["earpost_board.py"].decode(errors="replace"), re.M)
    if not line or line[1] not in CHIPS or "main.py" not in files:
        raise EarpostError("it names no chip, or has no main.py")
    model_image = _model(settings, files.get("earpost_model.bin", b""))
    return ExportedPost(cast(ChipName, line[1]), settings, model_image, files)


def _model(settings: NodeSettings, region: bytes) -> bytes:
    """The model image at the start of `region`, whose checksum must be right."""
    return b"" if settings.receiver else image.pack(image.unpack(region))
