from pathlib import Path

import click

from earpost.commands import EXISTING_FILE, NEW_FILE, Number

_NUMBER = Number(0, 1e9)
_POSITIVE = Number(0, 1e9, min_open=True)


@click.command(context_settings={"show_default": True})
@click.argument("audio", type=EXISTING_FILE)
@click.option("-o", "--output", type=NEW_FILE, required=True, help="The PNG to write.")
@click.option("--start", type=_NUMBER, default=0.0, help="In seconds.")
@click.option("--duration", type=_POSITIVE, default=1.5, help="In seconds.")
@click.option("--band", type=(_NUMBER, _POSITIVE), default=(1000, 10000), help="Low and high Hz.")
@click.option("--window", type=_POSITIVE, default=0.01, help="In seconds.")
def command(
    audio: Path,
    output: Path,
    start: float,
    duration: float,
    band: tuple[float, float],
    window: float,
) -> None:
    """Draw the rapid sweeps that a spectrogram smears."""
    from earpost.io.overwriting import check_output
    from earpost.reports.pictures import save_figure
    from earpost.reports.sweeps import modulation_figure

    check_output(output, [audio])
    figure = modulation_figure(
        audio, start_s=start, duration_s=duration, band_hz=band, window_s=window
    )
    save_figure(output, figure)
    click.echo(f"Wrote {output}.")
