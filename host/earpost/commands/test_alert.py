from pathlib import Path

import click

from earpost.commands import EXISTING_FILE


@click.command()
@click.option(
    "--site", "--config", "site", type=EXISTING_FILE, required=True, help="The site's file."
)
@click.option(
    "--output", "outputs", multiple=True, metavar="NAME", help="Only this output. Repeatable."
)
def command(site: Path, outputs: tuple[str, ...]) -> None:
    """Send a test alert through every output of a site.

    It prints each recipient's result, and fails if any did not accept the alert. A siren that is
    an output will sound.
    """
    from earpost.site.drill import send_test_alert
    from earpost.wording import printable

    results = send_test_alert(site, outputs)
    for result in results:
        outcome = "accepted" if result.state == "delivered" else f"FAILED, {result.error}"
        click.echo(printable(f"{result.addressee}: {outcome}"))
    if any(result.state != "delivered" for result in results):
        raise SystemExit(1)
