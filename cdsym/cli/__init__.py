"""The `cdsym` command: parse, call, print. Each command loads its module only when it runs."""

import importlib
import sys

import click

from cdsym import __version__
from cdsym.errors import CdsymError, InputError

# A command is the function of its own name, in the module of its own name.
COMMANDS = {
    "equations": "Find the polynomial equations of a sample or of a measure's support.",
    "moments": "Print a moment matrix and its rank.",
    "christoffel": "Evaluate or plot the Christoffel function.",
    "outliers": "Score the rows of a table by how outlying they are.",
    "energy": "Find the minimum-energy measure of a kernel on a domain or on points.",
    "check": "Check mathematical claims numerically: the catalogue, or your own.",
    "fixtures": "Export exact test cases for other implementations, and grade them.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"cdsym.cli.{cmd_name}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        # Exact results are often longer than Python prints by default.
        limit = sys.get_int_max_str_digits()
        sys.set_int_max_str_digits(0)
        try:
            return super().invoke(ctx)
        except CdsymError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError | ArithmeticError) else 1)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)
        finally:
            sys.set_int_max_str_digits(limit)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="cdsym")
def main() -> None:
    """Christoffel-Darboux kernels, equations of supports and minimum-energy measures.

    Exit status: 0 done, 1 a check failed or no result could be reached, 2 bad input.
    """
