"""`rankkern cluster`."""

from typing import TYPE_CHECKING, Any

import click

from rankkern.cli.exploring import (
    column_of,
    covariate_options,
    default_kernel,
    exploring_options,
    library_keywords,
    read_with_covariates,
    table_options,
    titled,
)
from rankkern.cli.kernel_options import KERNEL_LIST, is_flagged, without_config
from rankkern.cli.options import INPUT_FILE, OptionGroup, landmarks_option
from rankkern.cli.outputs import Outputs
from rankkern.cli.reporting import Command
from rankkern.kernels.registry import OPTIONS

if TYPE_CHECKING:
    from rankkern.explore.cluster import Clustering
    from rankkern.readers.report import Reading

_cluster_options = OptionGroup(
    "The clusters",
    max_k={
        "type": click.IntRange(min=2),
        "default": 8,
        "metavar": "K",
        "help": "The most clusters to try. Default: 8.",
    },
    method={
        "type": click.Choice(["mixture", "kmeans"]),
        "help": "A mixture with worths for each cluster, or kernel k-means. Default: mixture, "
        "unless an option of a kernel or of k-means is given.",
    },
    starts={
        "type": click.IntRange(min=1),
        "default": 10,
        "metavar": "N",
        "help": "Random starts for each k. Default: 10.",
    },
    silhouette_sample={
        "type": click.IntRange(min=1),
        "metavar": "M",
        "help": "In k-means, average the silhouettes of M random people. Default: everyone's.",
    },
)


@default_kernel("none. Naming one asks for k-means, whose default is kendall")
@click.command(
    cls=Command,
    example="cluster survey.csv --covariates age,region -o clusters.csv",
    main="-k --covariates -o --layout --unranked --report --json",
    epilog=KERNEL_LIST,
)
@click.argument("data", type=INPUT_FILE)
@table_options("each row with its cluster, probabilities and other columns")
@click.option(
    "-k",
    "--clusters",
    "k",
    type=click.IntRange(min=1),
    metavar="K",
    help="The number of clusters. Default: as many as the data support, which may be 1.",
)
@_cluster_options
@landmarks_option
@covariate_options("Show how these columns, such as age,sex, differ between the clusters.")
@exploring_options()
def cluster(**arguments: Any) -> None:
    """Find the segments of people with different tastes in DATA, if any, and describe them."""
    from rankkern.explore import cluster as library
    from rankkern.reports.cluster import clustering_blocks
    from rankkern.storage.tables import write_table

    outputs = Outputs(arguments, tables={"output": "rows"})
    reading, keywords = read_with_covariates(arguments, label=[arguments["label"]])
    column_of(reading, "label", arguments["label"])
    data = reading.rankings
    keywords |= library_keywords(arguments, reading)
    keywords |= _cluster_options.pick(arguments) | {"landmarks": arguments["landmarks"]}
    if keywords["scale"] == "cosine" and not is_flagged("scale"):
        keywords["scale"] = None  # the default asks for no kernel
    if keywords["method"] == "mixture":
        keywords = without_config(keywords, ["kernel", "scale", "landmarks", *OPTIONS])
    with outputs.opened() as keywords["progress"]:
        result = library.cluster(data, arguments["k"], **keywords)
        if "output" in outputs:
            about: dict[str, Any] = {
                "kind": "rankings",
                "n_items": data.n_items,
                "items": data.items,
            }
            write_table(_rows(result, reading, arguments), *outputs.table("output"), **about)
        outputs.show(
            titled("Clusters", arguments),
            clustering_blocks(result),
            lambda: result.to_dict() | {"ids": data.ids.tolist()},
            reading,
        )


def _rows(result: "Clustering", reading: "Reading", arguments: dict[str, Any]) -> dict[str, Any]:
    """The answers as any command reads them back, their clusters, and the file's other columns."""
    from rankkern.people.labels import as_labels
    from rankkern.readers.cleaned import columns_of

    data = reading.rankings
    columns = result.to_columns()
    del columns["id"]
    taken = {"id", "ranking", "rankkern_format", "count", "site", "screen", "times", *columns}
    read = {arguments[f"{name}_column"] for name in ("count", "person", "site")}
    read.add(arguments["id_column"] or "id")
    for name, cells in reading.other_columns.items():
        if name == arguments["label"] or not {name, name.lower()} & read:
            heading = f"{name} (input)" if name.lower() in taken else name
            columns[heading] = as_labels(cells, len(data), name)
    return columns_of(data, columns, joined=False)
