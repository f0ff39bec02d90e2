"""What the site's file chooses for each post."""

import logging
from pathlib import Path
from typing import Any

from earpost.gateway.config import Config, PostChoices
from earpost.stored_model import StoredModel, read_model
from earpost_codegen.errors import EarpostError

_OPERATING_POINT = ("threshold", "recall", "false_alarms_per_hour")

log = logging.getLogger(__name__)


def choices_of(site: Config) -> dict[str, PostChoices]:
    """For each post that is not retired, the site's choices with the post's own exceptions."""
    chosen = {}
    for name, place in site.posts.items():
        if place.retired:
            continue
        shared, own = _given(site), _given(place)
        if own.keys() & _OPERATING_POINT:  # The three are one choice.
            shared = {key: value for key, value in shared.items() if key not in _OPERATING_POINT}
        chosen[name] = PostChoices(**shared | own)
    return chosen


def _given(choices: PostChoices) -> dict[str, Any]:
    keys = PostChoices.__struct_fields__
    return {key: value for key in keys if (value := getattr(choices, key)) is not None}


def beside(site_path: Path, name: str) -> str:
    """A file's name is taken from the folder of the site's file. Others, such as "pico", stay."""
    path = site_path.parent / name
    return str(path) if path.is_file() or Path(name).suffix else name


def models_of(site: Config, site_path: Path) -> list[StoredModel]:
    """The models that the file names. The gateway can run without one that is missing."""
    models = []
    for name in dict.fromkeys(each.model for each in (site, *choices_of(site).values())):
        try:
            models += [read_model(beside(site_path, name))] if name else []
        except (EarpostError, OSError) as error:
            log.warning("%s The gateway goes on without that model.", error)
    return models
