"""`rankkern cluster`."""

from typing import Any

import click

from rankkern.cli.exploring import (
    Exploration,
    column_of,
    covariate_options,
    exploring_options,
    number_option,
    table_options,
)
from rankkern.cli.kernel_options import KERNEL_LIST
from rankkern.cli.options import INPUT_FILE, landmarks_option
from rankkern.cli.reporting import Command
from rankkern.kernels.registry import DEFAULT_KERNEL


@click.command(cls=Command, example="cluster votes.csv -k 2 -o clusters.csv", epilog=KERNEL_LIST)
@click.argument("data", type=INPUT_FILE)
@table_options("each ranking with its cluster and other columns")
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
@covariate_options("Profile the clusters by these columns. Default: by all other columns.")
@exploring_options(f"kendall, or {DEFAULT_KERNEL} if one of its options is given")
def cluster(**arguments: Any) -> None:
    """Split the rankings in DATA into clusters by kernel k-means; test and describe them."""
    from rankkern.explore import cluster as library
    from rankkern.reports import cluster as shown
    from rankkern.storage.tables import write_rankings

    run = Exploration(arguments, "kendall")
    reading, own = run.read_covariates(label=[arguments["label"]])
    column_of(reading, "label", arguments["label"])
    data = reading.rankings
    read = (arguments["id_column"] or "id", arguments["count_column"])
    others = {
        name: cells
        for name, cells in reading.other_columns.items()
        if name == arguments["label"] or not {name, name.lower()} & set(read)
    }
    if not own["covariates"]:
        own["covariates"] = {n: c for n, c in others.items() if n != arguments["weight_column"]}
    with run.running() as options:
        names = ("k", "max_k", "starts", "silhouette_sample", "scale", "seed", "landmarks")
        found = library.cluster(data, **{name: arguments[name] for name in names}, **own, **options)
        if arguments["output"]:
            columns: dict[str, Any] = {"cluster": found.labels.tolist()}
            for name in others:
                taken = name.lower() in ("id", "ranking", "count", "cluster")
                columns[f"{name} (input)" if taken else name] = column_of(reading, "label", name)
            write_rankings(data, columns, *run.rows_output())
        run.deliver(
            "Clusters",
            lambda: found.to_dict() | {"ids": data.ids.tolist()},
            shown.blocks(found),
            lambda: shown.plots(found),
        )
