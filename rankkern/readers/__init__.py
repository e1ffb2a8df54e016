"""From files and data frames to `Rankings`. Knows no kernel.

A container (`delimited`, `workbooks`, `frames`, `plain`) gives a `Table`; `detection` says which
of its columns hold which layout; `wide` or `grouped` turns those into rows, and `odd_columns`
and `odd_names` look for signs of a misreading. `preflib` does all this for its own format, and
`reading` joins the steps.
"""

LAYOUTS = ("text", "order", "ranks", "scores", "long", "pairs", "preflib", "trec")
POLICIES = ("error", "skip", "repair")
