"""`mcpbr-action models`, `providers`, `harnesses` and `benchmarks`."""

import click

from mcpbr_action.util.text import table_lines


@click.command()
def models() -> int:
    """List the models whose prices are built in."""
    from mcpbr_action.model.prices import PRICES
    from mcpbr_action.record.model_aliases import MODEL_ALIASES

    alias = {model: name for name, model in MODEL_ALIASES.items()}
    rows = [
        (
            model,
            alias.get(model, ""),
            *(f"{usd:g}" for usd in (at.input, at.output, at.cache_write, at.cache_read)),
        )
        for model, at in PRICES.items()
    ]
    _table(("Model", "Alias", "Input", "Output", "Cache write", "Cache read"), *rows)
    click.echo(
        "\nUSD per million tokens. OpenAI's, Google's and OpenRouter's prices are known too."
        "\nFor any other model, give `prices` in the config."
    )
    return 0


@click.command()
def providers() -> int:
    """List who can serve the model."""
    from mcpbr_action.model.providers import PROVIDERS

    rows = [(name, each.description, " or ".join(each.credentials)) for name, each in PROVIDERS.items()]
    _table(("Provider", "Served by", "Credentials"), *rows)
    return 0


@click.command()
def harnesses() -> int:
    """List the agents."""
    from mcpbr_action.agents.harnesses import HARNESSES

    _table(("Harness", "Agent"), *((name, each.description) for name, each in HARNESSES.items()))
    return 0


@click.command()
def benchmarks() -> int:
    """List the suites that tasks can come from."""
    from mcpbr_action.tasks.benchmarks import all_benchmarks

    rows = [(name, each.description, each.dataset) for name, each in all_benchmarks().items()]
    _table(("Benchmark", "Tasks", "Data set"), *rows)
    return 0


def _table(*rows: tuple[str, ...]) -> None:
    click.echo("\n".join(table_lines(rows, gap=2)))
