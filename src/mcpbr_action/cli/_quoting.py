"""Advice for a server's command that was typed without quotes."""

import click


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
