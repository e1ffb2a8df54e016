"""The command line. A command parses, calls the library and reports.

Numerical libraries are imported inside the commands, so that `--help` answers at once.
"""

import click

from rankkern import __version__
from rankkern.cli.cache import cache
from rankkern.cli.cluster import cluster
from rankkern.cli.compare import compare
from rankkern.cli.consensus import consensus
from rankkern.cli.embed import embed
from rankkern.cli.evaluate import evaluate
from rankkern.cli.gram import gram
from rankkern.cli.inspect import inspect
from rankkern.cli.merge import merge
from rankkern.cli.optimize import optimize
from rankkern.cli.precompute import precompute
from rankkern.cli.predict import predict
from rankkern.cli.process import Program
from rankkern.cli.report import report
from rankkern.cli.reporting import debug_option
from rankkern.cli.suggest import suggest


@click.group(
    cls=Program,
    commands=[
        inspect,
        precompute,
        gram,
        merge,
        evaluate,
        predict,
        consensus,
        embed,
        cluster,
        compare,
        report,
        suggest,
        optimize,
        cache,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="rankkern")
@debug_option
def main() -> None:
    """Exact kernel matrices for total, partial and tied rankings.

    Example: rankkern gram votes.csv -o gram.npy
    """
