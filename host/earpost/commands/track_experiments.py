from pathlib import Path

import click

from earpost.commands import EXISTING


@click.command()
@click.argument("data", type=EXISTING, required=False)
@click.option("--preset", metavar="NAME|FILE.toml", default="track", show_default=True)
@click.option(
    "--draws", type=click.IntRange(1, 1000), default=10, show_default=True, help="Of each mixture."
)
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for generators.png and mixtures.png.",
)
def command(data: Path | None, preset: str, draws: int, seed: int, output: Path) -> None:
    """Repeat Stowell and Plumbley's experiments on tracking.

    First their three generators in clutter. Then, given DATA as for `train --preset track`,
    mixtures of 1 to 5 of its recordings, each tracked by a model trained on the other groups.
    """
    from earpost.io.overwriting import check_output
    from earpost.recipe import load_recipe
    from earpost.reports import track_findings
    from earpost.reports.pictures import save_figure
    from earpost.training import tracker_experiments
    from earpost.training.tracker import box_summary

    check_output(output, folder=True)
    recipe = load_recipe(preset)
    mixer = data and tracker_experiments.MixtureMaker(
        tracker_experiments.by_recordist(data), recipe, seed=seed
    )
    synthetic = tracker_experiments.synthetic(seed=seed)
    save_figure(output / "generators.png", track_findings.synthetic_figure(synthetic))
    click.echo(track_findings.synthetic_text(synthetic))
    if mixer:
        click.echo(f"\n{box_summary(mixer.held_out_boxes())}\n")
        trials = list(mixer.trials(draws=draws))
        save_figure(output / "mixtures.png", track_findings.mixtures_figure(trials))
        click.echo(track_findings.mixtures_text(trials))
