import json
from typing import Any

import click

from glovetools.cli.options import PATH
from glovetools.runtime.inputs import STANDARD, open_input
from glovetools.stages.describing import describe


def _show(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{name.replace('_', '-')} {_show(item)}" for name, item in value.items())
    if isinstance(value, list):
        shown = [*value[:4], "...", value[-1]] if len(value) > 6 else value
        return " ".join(map(_show, shown))
    if isinstance(value, str):
        return value if value.isprintable() else repr(value)
    return (
        f"{value:,}" if isinstance(value, int) else f"{value:.6g}" if isinstance(value, float) else str(value)
    )


@click.command("info")
@click.argument("file", type=PATH, default=STANDARD)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(file: str, as_json: bool) -> None:
    """Check FILE from end to end, and say what it holds and how it was made.

    \b
    Example:
      glove info counts.bin
    """
    with open_input(file) as source:
        facts = describe(source)
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    settings = facts.pop("settings", {})
    order = {stage: place for place, stage in enumerate(["vocab", "cooccur", "import", "shuffle"])}
    stages = sorted(settings.items(), key=lambda item: order.get(item[0], len(order)))
    for name, value in [*facts.items(), *stages]:
        click.echo(f"{name.replace('_', ' '):15} {_show(value)}")
