"""From files and data frames to `Rankings`. Knows no kernel.

1. `containers` opens a source as a `Table`. `ballots` and sparse matrices go straight to step 4.
2. `detection` gives its `Schema`: the layout, and what each column is for.
3. `parsing` has one of the `layouts` turn those columns into answers, and finds their people.
   `checks` stops a reading that the data contradicts.
4. `assembly` makes `Rankings` of what was `Parsed`.

`reading` runs the steps, and `keywords` is the table of their options.
"""
