"""Finding the built firmware."""

import shutil

import pytest

from earpost_codegen import firmware
from earpost_codegen.errors import EarpostError
from earpost_codegen.firmware import build
from earpost_codegen.sources import DEVICE


@pytest.fixture
def device(tmp_path, monkeypatch):
    """A copy of the sources with its firmware built, on a computer that has no compiler."""
    for name in ("kernel", "pico"):
        shutil.copytree(DEVICE / name, tmp_path / name)
    for name, folder in (("DEVICE", tmp_path), ("SHIPPED", tmp_path), ("BUILT", tmp_path)):
        monkeypatch.setattr(firmware, name, folder)
    monkeypatch.setattr(build, "WORK", tmp_path / "work")
    monkeypatch.setenv("PATH", "")
    (tmp_path / f"{firmware._stamp(firmware.PICO)}-{firmware.PICO}").write_bytes(b"built")
    firmware.firmware.cache_clear()
    yield tmp_path
    firmware.firmware.cache_clear()


def test_built_firmware_needs_no_compiler(device):
    assert firmware.firmware(firmware.PICO) == b"built"


def test_stale_firmware_is_never_used_and_the_missing_tool_is_named(device):
    (device / "kernel/stages/new.c").write_text("")
    with pytest.raises(EarpostError, match=r"apt-get install .*gcc-arm-none-eabi"):
        firmware.firmware(firmware.PICO)
