"""Whether best-worst screens of different items may be pooled in a test.

A screen states a pair only if one of the two is its best or its worst, so the pair's share depends
on the screen's other items. Where screens are dealt out regardless of the tested columns, that is
mere noise. Where they are not, it would pass for a difference in taste.
"""

from dataclasses import replace

import numpy as np

from rankkern.explore.covariates import Design
from rankkern.explore.residuals import Parts, indicators, screen_kinds, sparse
from rankkern.explore.sign_flips import Draws, SignFlips
from rankkern.people.population import Population, Sparse
from rankkern.preferences.statistics import stated_by
from rankkern.support.resources import Resources, no_progress

# A term goes with what was shown if its statistic exceeds this multiple of the null draws' mean by
# so many of their standard deviations. A false alarm costs power, and a weaker link biases little.
_MULTIPLE = 1.25
_DEVIATIONS = 6
_DRAWS = 99


def term_behind_screens(population: Population, design: Design, resources: Resources) -> str | None:
    """The name of a term that tells which items people's screens showed, or which together."""
    stated = stated_by(population)
    kinds = screen_kinds(stated)
    screens = np.flatnonzero(kinds)
    if not len(screens):
        return None
    rows = stated.rows.take(screens)
    owners = screens.repeat(rows.lengths)
    items = sparse(np.ones(len(owners)), owners, rows.members, (len(kinds), stated.n))
    given = population.answers[design.cells.rows]
    shares = given / given.sum(axis=1).clip(1)[:, None]
    shown = shares @ items, shares @ indicators(kinds, kinds.max() + 1).T
    by_person = replace(design, sites=None)  # a few sites could hide even a perfect link
    for at, term in enumerate(design.terms):
        if any(_depends(each, by_person, at, resources) for each in shown):
            return term.column.name
    return None


def _depends(values: Sparse, design: Design, term: int, resources: Resources) -> bool:
    """Whether values by [cell, feature] clearly depend on a term, after the others."""
    cells = np.arange(values.shape[0])
    parts = Parts(cells, np.zeros_like(cells), values.tocsr())
    tested = design.owners == term
    flips = SignFlips(parts, indicators(cells, len(cells)), design, tested, resources)
    rng = np.random.default_rng(0)  # which test is made should not vary with the user's seed
    draws = Draws(_DRAWS, int(tested.sum()), rng, replace(resources, progress=no_progress))
    statistic, *null = flips.sums(lambda columns: (columns**2).sum(axis=0), draws)
    rounding = 1e-9 * design.cells.mass.sum()
    return bool(statistic > _MULTIPLE * np.mean(null) + _DEVIATIONS * np.std(null) + rounding)
