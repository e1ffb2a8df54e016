"""The options that say how a file holds its rankings."""

import click

from rankkern.cli.options import INPUT_FILE, OptionGroup
from rankkern.readers import LAYOUTS, POLICIES

input_options = OptionGroup(
    "Input options",
    layout={
        "type": click.Choice(LAYOUTS),
        "help": "How a row holds its ranking. Detected when the file settles it.",
    },
    unranked={
        "type": click.Choice(["last", "unknown"]),
        "help": "Are left-out items below the others (top-k) or anywhere (chain)?",
    },
    missing={
        "metavar": "MARK",
        "multiple": True,
        "help": "A cell that means 'not ranked', such as 0. May be repeated.",
    },
    on_invalid={
        "type": click.Choice(POLICIES),
        "default": "error",
        "help": "What to do with an invalid ranking. Default: error.",
    },
    columns={"metavar": "LIST", "help": "The ranking's columns: a,b,c or 'g*' or 10-15."},
    id_column={"metavar": "COL", "help": "The rows' names, or a,b to join two. Default: id."},
    person_column={"metavar": "COL", "help": "Rankings that share it are one person's answers."},
    site_column={"metavar": "COL", "help": "Errors and tests treat each site as one unit."},
    label={"metavar": "COL", "help": "A column of labels, which is never an item."},
    count_column={"metavar": "COL", "help": "How many people gave each row."},
    weight_column={"metavar": "COL", "help": "Survey weights: numbers of at least 0."},
    item_column={"metavar": "COL", "help": "long: the item."},
    rank_column={"metavar": "COL", "help": "long: its rank, where 1 is best."},
    score_column={"metavar": "COL", "help": "long: its score, where higher is better."},
    winner_column={"metavar": "COL", "help": "pairs: the better item."},
    loser_column={"metavar": "COL", "help": "pairs: the worse item."},
    left_column={"metavar": "COL", "help": "pairs: one item."},
    right_column={"metavar": "COL", "help": "pairs: the other item."},
    outcome_column={"metavar": "COL", "help": "pairs: left, right or tie."},
    best_column={"metavar": "COL", "help": "best-worst: the best of --columns."},
    worst_column={"metavar": "COL", "help": "best-worst: the worst of --columns."},
    cell_separator={
        "metavar": "SEP",
        "help": "Between a list's names: a character, space, newline or json. Default: ;",
    },
    tie_separator={"metavar": "SEP", "help": "Between names that share a place."},
    screens={"is_flag": True, "help": "Join groups of columns that rank the same items."},
    transpose={"is_flag": True, "help": "Items are in rows, and rankings in columns."},
    expand_counts={"is_flag": True, "help": "Repeat each counted row."},
    truncate={
        "type": click.IntRange(min=1),
        "metavar": "K",
        "help": "Cut each ranking to its top K, or each chain to its first K.",
    },
    n_items={"type": int, "metavar": "N", "help": "The number of items, named or not."},
    items={"type": INPUT_FILE, "help": "The items' names, one on each line."},
    header={
        "flag": "--header/--no-header",
        "default": None,
        "help": "Whether a CSV file's first line names its columns.",
    },
    header_rows={"type": int, "metavar": "N", "help": "The header's depth, if not detected."},
    skip_lines={"type": int, "metavar": "N", "help": "Lines above the header, if not detected."},
    sheet={"metavar": "NAME", "help": "A workbook's sheet. Default: the only one with a table."},
    delimiter={"metavar": "CHAR", "help": "A character, tab or space. Default: detected."},
    decimal={"metavar": "CHAR", "help": "A point or a comma. Default: as the numbers show."},
    encoding={"metavar": "NAME", "help": "Default: by its mark, else UTF-8, else Windows-1252."},
)
