"""Advice on command lines that are nearly right: mcpbr's habits, and a server's command without quotes."""

import click

_ADVICE_ON_COMMANDS = {
    "templates": "`init` writes a config for your own server",
    "config": "`validate` checks a config",
    "smoke-test": "`validate` tries the config, the server and the tasks with no model",
    "state": "a run's whole state is its run folder",
    "cache": "the reference's run folder is the only cache",
    "export": "`report` renders a saved run",
    "export-metrics": "read the figures from results.json",
    "analytics": "`compare` sets two saved runs side by side",
    "tutorial": "`demo` shows a whole run",
    **dict.fromkeys(
        ("run-status", "run-ssh", "run-stop", "run-logs"), "point DOCKER_HOST at a remote engine"
    ),
}


class RunByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = args[0] if args else ""
        if first in _ADVICE_ON_COMMANDS and first not in self.commands:
            raise click.UsageError(f"mcpbr's `{first}` is not supported: {_ADVICE_ON_COMMANDS[first]}.")
        own = (*ctx.help_option_names, "--version")
        return super().parse_args(ctx, ["run", *args] if first[:1] == "-" and first not in own else args)


class McpbrAdvice(click.Command):
    """Answers a flag that only mcpbr has with what to use instead."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as unknown:
            for flags, advice in _advice_on_flags().get(str(self.name), {}).items():
                if unknown.option_name in flags.split():
                    raise click.UsageError(
                        f"mcpbr's {unknown.option_name} is not supported: {advice}."
                    ) from None
            raise


def _advice_on_flags() -> dict[str, dict[str, str]]:
    from mcpbr_action.config import mcpbr_keys as advice

    return {
        "run": {
            "--filter-difficulty --filter-tags": "select tasks with --filter-category or -t",
            "--sampling-strategy --stratify-field": advice.SAMPLE,
            "-y --yaml": "-o writes JSON, which YAML parsers read too",
            "--output-xml": "use --output-junit",
            "--output-pdf": "use --output-html, and print the page",
            "--disable-logs --profile": advice.TRANSCRIPTS,
            "--retry-failed --from-task --state-dir": advice.RESUME,
            "--reset-state --no-incremental": "every run starts afresh unless it is given --resume",
            "--trial-mode": "use --trials N, with --fresh if there is a reference",
            "--skip-health-check --skip-preflight": "a server that does not start must fail the run; "
            "raise `startup_timeout_ms` if it is slow",
            "--notify-slack --notify-discord --notify-email --slack-bot-token --slack-channel": advice.ALERTS,
            "--github-token": "the Action posts the report, with its input `github-token`",
            "--upload-to --wandb --wandb-project": advice.UPLOAD,
            "--no-wandb": "leave it out, as nothing is sent there",
        },
        "init": {
            "-t --template -i --interactive -l --list-templates": "give `init` your server's command",
        },
        "cleanup": {
            "--retention-hours --containers-only --volumes-only --networks-only": "`cleanup` removes "
            "all that ended runs left behind",
        },
    }


class QuotingAdvice(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        begins_like_a_command = bool(args) and args[0].isalnum()
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as mistake:
            if not begins_like_a_command:
                raise
            advice = f'A command goes in quotes, as in: {self.name} "npx -y my-server"'
            raise click.UsageError(f"{mistake.format_message()}\n{advice}", ctx) from None
