import pytest

from earpost_codegen.errors import EarpostError
from earpost_codegen.toml import read_toml


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('name =\xa0"north"', "no-break space"),
        ("name = \u201cnorth\u201d", "left double quotation mark"),
        ("name = north", "line 2.*the example"),
        pytest.param("calls = " + "9" * 5000, "digits.*the example", id="an endless number"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, line, cause):
    (tmp_path / "a.toml").write_text(f"# é\n{line}\n", encoding="utf-8")
    with pytest.raises(EarpostError, match=cause):
        read_toml(tmp_path / "a.toml", dict, example="the example")
