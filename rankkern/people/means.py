"""A person as the mean of their answers, which is what `combine="mean"` makes of them."""

from itertools import pairwise
from typing import Any

import numpy as np

from rankkern.errors import OptionError
from rankkern.rankings.canonical import canonical, identities
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows
from rankkern.spelling import option
from rankkern.support.arrays import Ints


def has_several_answers(data: Rankings | None) -> bool:
    """Whether some row is not just one answer, so that it matters how answers are combined."""
    if data is None or data.answers is None:
        return False
    return not np.array_equal(data.answers.person, np.arange(len(data)))


def takes_means(combine: str, *inputs: Rankings | None) -> bool:
    """Whether the kernel on these rankings is a mean over answers."""
    if combine not in ("all", "mean"):
        raise OptionError(f"{option('combine')} must be all or mean, not {combine!r}")
    return combine == "mean" and any(map(has_several_answers, inputs))


def answer_shares(*inputs: Rankings) -> tuple[Rows, Any]:
    """The distinct canonical answers, and a sparse matrix [person, answer] whose rows sum to 1.

    The people of all inputs follow each other. One who gave no answer has the empty ranking.
    """
    from scipy import sparse

    written = Rows.blank(0)
    givers, counts = [], []
    people = 0
    for data in inputs:
        given = data.given
        silent = np.flatnonzero(np.bincount(given.person, given.counts, len(data)) == 0)
        written = written.followed_by(given.rows).followed_by(Rows.blank(len(silent)))
        givers += [people + given.person, people + silent]
        counts += [given.counts, np.ones(len(silent))]
        people += len(data)
    answers = canonical(written, inputs[0].n_items)
    _, firsts, kinds = np.unique(identities(answers), return_index=True, return_inverse=True)
    places = np.concatenate(givers), kinds
    shares = sparse.csr_array((np.concatenate(counts), places), (people, len(firsts)), np.float64)
    shares.sum_duplicates()
    shares.eliminate_zeros()
    shares.data /= np.repeat(shares.sum(axis=1), np.diff(shares.indptr))
    return answers.take(firsts), shares


def person_identities(shares: Any) -> Ints:
    """Number the people so that those with the same shares of the same answers share a number."""
    numbers: dict[bytes, int] = {}
    keys = (
        shares.indices[start:stop].tobytes() + shares.data[start:stop].tobytes()
        for start, stop in pairwise(shares.indptr.tolist())
    )
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def row_identities(data: Rankings, combine: str) -> Ints:
    """Number the rows so that those which every kernel takes for equal share a number."""
    if takes_means(combine, data):
        return person_identities(answer_shares(data)[1])
    return identities(canonical(data.rows, data.n_items))
