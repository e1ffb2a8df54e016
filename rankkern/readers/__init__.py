"""From files and data frames to `Rankings`. Knows no kernel.

1. `containers` opens a source as a `Table`. `tallies` and sparse matrices go straight to step 4.
2. `detection` gives its `Schema`: the layout, and what each column is for.
3. `layouts` turns those columns into rows, and `checks` stops a reading that the data contradicts.
4. `reading` joins the steps, and makes `Rankings` of what was `Parsed`.
"""

LAYOUTS = (
    *("text", "order", "ranks", "scores", "grid", "long", "pairs", "best-worst"),
    *("preflib", "blt", "abif", "trec"),
)
POLICIES = ("error", "skip", "repair")
