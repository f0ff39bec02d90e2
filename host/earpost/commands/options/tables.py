"""The command-line options that say how to read label tables."""

import click

from earpost.commands import Command, Number


def _columns(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not ROLE=HEADING, as start=t0 is.")
    return dict(pair.split("=", 1) for pair in pairs)


_OPTIONS = (
    click.option("--label-column", help="The tables' column of classes."),
    click.option(
        "--column",
        "columns",
        multiple=True,
        callback=_columns,
        metavar="ROLE=HEADING",
        help="Name a column of the tables, as in start=t0 or low=f1:kHz. The roles are file, "
        "folder, start, end, offset, duration, label, low, high, verdict and score. Repeatable.",
    ),
    click.option(
        "--min-score",
        type=Number(),
        help="In another detector's tables, take the rows that score this or more as calls.",
    ),
)


def table_options(command: Command) -> Command:
    """The keywords of `earpost.io.tables.TableOptions`, as options."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
