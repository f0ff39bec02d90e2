import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from earpost.model import load_model
from earpost_codegen.errors import EarpostError
from earpost_codegen.image import pack, unpack
from earpost_sim.kernel import ffi, lib
from support.cli import earpost_error
from support.detector import small_model
from support.recordings import save


def code_of(image):
    return lib.ep_inspect(image, len(image), ffi.new("ep_info *"))


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]


def test_a_model_comes_back_whole(tmp_path):
    model = small_model()
    model.save(tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert loaded.to_bytes() == model.to_bytes()
    assert loaded.recipe == model.recipe
    assert pack(unpack(loaded.image)) == model.image


def test_a_cut_or_damaged_file_is_refused_in_one_line_or_is_unharmed(tmp_path):
    data, path = small_model().to_bytes(), tmp_path / "m"
    places = np.random.default_rng(0).integers(0, len(data), 150)
    for at in [0, 30, *places, *range(len(data) - 120, len(data))]:
        for damaged in (data[:at], flipped(data, at)):
            path.write_bytes(damaged)
            try:
                assert load_model(path).to_bytes() == data
            except EarpostError as error:
                assert str(error).startswith(str(path))
                assert "\n" not in str(error)


def test_a_newer_file_says_to_update(tmp_path):
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": 2, "anything": "else"}))
    assert "Update earpost" in earpost_error("profile", tmp_path / "m")


def npy(array):
    stored = io.BytesIO()
    np.save(stored, array)
    return stored.getvalue()


def edited(model, member, change, path):
    """The model's file after someone changed one member with a zip program."""
    with (
        zipfile.ZipFile(io.BytesIO(model.to_bytes())) as honest,
        zipfile.ZipFile(path, "w") as archive,
    ):
        for name in honest.namelist():
            data = honest.read(name)
            archive.writestr(name, change(data) if name.endswith(member) else data)
    return path


@pytest.mark.parametrize(
    ("member", "change"),
    [
        ("bias.npy", lambda _: npy(np.array([print], object))),
        ("bias.npy", lambda _: npy(np.array(["1"]))),
        ("bias.npy", lambda _: npy(np.array([np.nan]))),
        ("bias.npy", lambda data: data.replace(b"}", b"(")),
        ("bias.npy", lambda _: small_model().to_bytes()),
        ("model.json", lambda data: data.replace(b'["rumble"]', b'["rumble", "roar"]')),
        ("recipe.toml", lambda data: data[: data.rindex(b"[[stage]]")]),
    ],
    ids=["pickle", "text", "nan", "header", "zip", "classes", "stages"],
)
def test_a_file_with_a_wrong_member_is_not_loaded(tmp_path, member, change):
    with pytest.raises(EarpostError, match="damaged"):
        load_model(edited(small_model(), member, change, tmp_path / "m"))


@pytest.mark.parametrize(
    ("member", "change"),
    [
        ("mean.npy", lambda _: npy(np.zeros(3))),
        ("vectors.npy", lambda _: npy(np.zeros(3))),
        ("recipe.toml", lambda data: data.replace(b"size = 512", b"size = 1024")),
    ],
)
def test_float_parts_that_do_not_suit_the_image_are_refused_when_used(tmp_path, member, change):
    model = load_model(edited(small_model(), member, change, tmp_path / "m"))
    with pytest.raises(EarpostError, match=r"rain it again|Check the recipe"):
        model.verify(save(tmp_path / "a.wav", np.zeros(32000), 16000))


@pytest.mark.parametrize(
    ("damage", "code", "words"),
    [
        (lambda image: image[:20], lib.EP_ERROR_TRUNCATED, "cut short"),
        (lambda image: image[:-4], lib.EP_ERROR_TRUNCATED, "Copy it again"),
        (lambda image: flipped(image, 0), lib.EP_ERROR_MAGIC, "not a model image"),
        (lambda image: flipped(image, 4), lib.EP_ERROR_VERSION, "Update earpost"),
        (lambda image: flipped(image, 999), lib.EP_ERROR_CHECKSUM, "checksum"),
    ],
)
def test_a_bad_image_is_an_error_in_python_and_a_code_in_c(tmp_path, damage, code, words):
    image = damage(small_model().image)
    assert code_of(image) == code
    with pytest.raises(EarpostError, match=words):
        unpack(image)
    replace(small_model(), image=image).save(tmp_path / "m")
    with pytest.raises(EarpostError, match=words):
        load_model(tmp_path / "m")


def test_stages_that_do_not_fit_together_are_refused():
    integer = small_model().integer
    shuffled = replace(integer, records=integer.records[::-1])
    assert code_of(pack(shuffled)) == lib.EP_ERROR_INVALID
