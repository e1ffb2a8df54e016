"""`rankkern cluster`."""

from typing import Any

import click

from rankkern.cli.exploring import Exploration, exploring_options, number_option, table_options
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.options import INPUT_FILE, landmarks_option
from rankkern.cli.reporting import Command
from rankkern.kernels.registry import DEFAULT_KERNEL


@click.command(cls=Command, example="cluster votes.csv -k 2 -o clusters.csv", epilog=KERNEL_LIST)
@click.argument("data", type=INPUT_FILE)
@table_options("each ranking with its cluster")
@click.option(
    "-k",
    "--clusters",
    "k",
    type=click.IntRange(min=1),
    metavar="K",
    help="The number of clusters. Default: the one with the best silhouette.",
)
@number_option("--max-k", "K", 8, "The most clusters to try.", least=2)
@number_option("--starts", "N", 10, "Random starts for each k.")
@click.option(
    "--silhouette-sample",
    type=click.IntRange(min=1),
    metavar="M",
    help="Average the silhouettes of M people drawn at random. Default: everyone's.",
)
@landmarks_option
@exploring_options(
    kernel_help=f"One of the kernels below. Default: kendall, or {DEFAULT_KERNEL} if one of its "
    "options is given."
)
def cluster(**arguments: Any) -> None:
    """Split the rankings in DATA into clusters by kernel k-means, and describe each."""
    from rankkern.explore import cluster as library
    from rankkern.reports import cluster as shown
    from rankkern.storage.tables import write_rankings

    arguments["kernel"] = arguments["kernel"] or library.default_kernel(
        arguments["scale"], arguments
    )
    run, label = Exploration(arguments), arguments["label"]
    reading, labels = run.read("label", label)
    data = reading.rankings
    with run.running() as options:
        names = ("k", "max_k", "starts", "silhouette_sample", "scale", "seed", "landmarks")
        found = library.cluster(data, **{name: arguments[name] for name in names}, **options)
        if arguments["output"]:
            columns: dict[str, Any] = {"cluster": found.labels.tolist()}
            if labels is not None:
                taken = label.lower() in ("id", "ranking", "count", "cluster")
                columns[f"{label} (input)" if taken else label] = labels
            write_rankings(data, columns, *run.rows_output())
        record = found.to_dict() | {"ids": data.ids.tolist()}
        run.deliver("Clusters", record, shown.blocks(found), lambda: shown.plots(found))
