"""A mixture of tastes: each person, with all of their answers, is in one of k components.

A component is a set of log-worths in the likelihood of `Choices`. A plain mixture of these would
misjudge the number of components for three reasons, and each has its remedy here:

- People choose less sharply at some stages than Plackett–Luce allows. So each stage has an
  exponent, which all components share (Benter's model).
- A person repeats their own quirks from answer to answer. So the log-likelihood of m answers is
  divided by the design effect 1 + ρ(m − 1).
- The product over an answer's pairs is only a composite likelihood. So `rewriting` turns most
  such answers into lists or screens, and each pair of the others counts towards m.

The components are found one at a time. EM tries several ways to split one in two, and L-BFGS
then refits all of them from the best split, with the gradient that the E-step gives.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import stdtr

from rankkern.people.population import Population, Sparse
from rankkern.preferences.choices import Choices, bytes_needed
from rankkern.preferences.rewriting import as_choices
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Floats, Ints, chunks
from rankkern.support.notices import announce
from rankkern.support.resources import Resources

# A further component must raise the log-likelihood of held-out people by so many nats a person,
# and by such a share. Mallows's model, which no component fits, gains less.
LEAST_GAIN = 0.04
LEAST_RELATIVE_GAIN = 0.005
# The gain over a single taste must also pass a one-sided test. A needless component loses on
# average, so one population passes about a tenth as often as this.
LEVEL = 0.2

_FEWEST_PEOPLE = 5  # for each component, on average
_SURE = 0.001
_FOLDS = 5
_TWO_FOLDS_FROM = 2_000  # sites or people; half of so many fit nearly as well as all do
# The precisions of normal priors: on a log-worth about the components' mean, on that mean, and on
# the log of an exponent. Each component also starts with some imagined people.
_TASTE_PRECISION = 0.5
_MEAN_PRECISION = 0.1
_EXPONENT_PRECISION = 0.4  # for each item, or large exponents would evade the prior on many worths
_IMAGINED_PEOPLE = 10.0
_SPLIT_STEPS = 8
_ROUNDS = 40
_STEPS = 50  # in a round
_SETTLED = 0.03  # the gradient, in standard errors
_CREEPING = LEAST_RELATIVE_GAIN / 4  # a round that gains a smaller share is the last
_LARGEST_UTILITY = 300.0
_DIRECTIONS = 32  # in which ρ is measured
_BATCH_VALUES = 2**19
_SECONDS_PER_ENTRY = 1.5e-6  # of the likelihood's matrices, for each fold and component


class Mixture(NamedTuple):
    worths: Floats  # [item, component]
    log_shares: Floats
    log_exponents: Floats  # by stage


class _Slopes(NamedTuple):
    """The gradients of a weighted log-likelihood, and bounds on its curvature."""

    worths: Floats
    worth_bends: Floats
    exponents: Floats
    exponent_bends: Floats


class _Sample:
    """People by kind: those of one kind gave the same answers. Arrays are by [component, kind]."""

    def __init__(self, choices: Choices, answers: Sparse, mass: Floats) -> None:
        """`answers` has, at [kind, answer], how much that answer counts for one such person."""
        self._choices = replace(
            choices, chosen=answers @ choices.chosen, uses=answers @ choices.uses
        )
        self._mass = mass
        # The worths are on the scale of the commonest stage, whose exponent stays 1.
        sizes = choices.chosen.sum(axis=0).reshape(len(choices.signs), -1).sum(axis=1)
        self._free_stages = np.arange(len(sizes)) != sizes.argmax()
        self._exponent_precision = _EXPONENT_PRECISION * choices.n
        widest = max(len(mass), choices.uses.shape[1], choices.chosen.shape[1])
        self._batch = max(1, _BATCH_VALUES // widest)

    def evaluate(
        self, worths: Floats, log_exponents: Floats
    ) -> tuple[Floats, Callable[[Floats], _Slopes]]:
        """The log-likelihoods, and a function that gives the slopes of their weighted sum."""
        exponents = self._choices.signs * np.exp(log_exponents)
        utilities = (exponents[:, None, None] * worths).clip(-_LARGEST_UTILITY, _LARGEST_UTILITY)
        values, counts = self._choices.evaluate(utilities)

        def slopes(weights: Floats) -> _Slopes:
            observed, expected = counts(np.ascontiguousarray(weights.T))
            excess = observed - expected
            totals = expected.sum(axis=1, keepdims=True).clip(1e-300)
            centred = utilities - (expected * utilities).sum(axis=1, keepdims=True) / totals
            return _Slopes(
                worths=np.tensordot(exponents, excess, 1),
                worth_bends=np.tensordot(exponents**2, expected, 1),
                exponents=(excess * centred).sum(axis=(1, 2)),
                exponent_bends=(expected * centred**2).sum(axis=(1, 2)),
            )

        return np.ascontiguousarray(values.T), slopes

    def posterior(self, mixture: Mixture) -> tuple[Floats, Floats]:
        """Each kind's log-likelihood, and its probability of being in each component."""
        values = self.evaluate(mixture.worths, mixture.log_exponents)[0]
        return _normalised(values + mixture.log_shares[:, None])

    def fits(self, starts: int, rng: np.random.Generator) -> Iterator[Mixture]:
        """The fits of 1, 2, 3, … components."""
        mixture = Mixture(np.zeros((self._choices.n, 1)), np.zeros(1), 0.0 * self._free_stages)
        while True:
            mixture = self.refit(mixture)[1]
            yield mixture
            mixture = self._split(mixture, starts, rng)

    def refit(self, start: Mixture) -> tuple[float, Mixture]:
        """The nearest peak of the posterior density: its log, and where it lies."""
        n, k = start.worths.shape

        def unpacked(point: Floats) -> Mixture:
            worths, logits, log_exponents = np.split(point, [n * k, n * k + k])
            log_shares = logits - np.logaddexp.reduce(logits)
            return Mixture(worths.reshape(n, k), log_shares, log_exponents)

        def loss(steps: Floats, origin: Floats, units: Floats) -> tuple[float, Floats]:
            value, gradient, _ = self._log_posterior(unpacked(origin + units * steps))
            return -value, -units * gradient

        # L-BFGS works in standard errors, which each round measures afresh.
        point = np.concatenate([each.ravel() for each in start])
        options = {"maxiter": _STEPS, "gtol": _SETTLED, "ftol": 1e-6, "maxcor": 20}
        for _ in range(_ROUNDS):
            before, _, bends = self._log_posterior(unpacked(point))
            units = bends**-0.5
            units[n * k + k :] *= self._free_stages
            peak = minimize(loss, 0 * point, (point, units), "L-BFGS-B", True, options=options)
            point = point + units * peak.x
            if peak.nit < _STEPS or -peak.fun - before < _CREEPING * abs(before):
                break
        return -float(peak.fun), unpacked(point)

    def _log_posterior(self, mixture: Mixture) -> tuple[float, Floats, Floats]:
        """Its value, its gradient and a bound on the curvature along each axis."""
        worths, log_shares, log_exponents = mixture
        values, slopes_of = self.evaluate(worths, log_exponents)
        values, probabilities = _normalised(values + log_shares[:, None])
        weights = probabilities * self._mass
        slopes = slopes_of(weights)
        sizes = weights.sum(axis=1) + _IMAGINED_PEOPLE
        mean = worths.mean(axis=1, keepdims=True)
        pull = _TASTE_PRECISION * (worths - mean) + _MEAN_PRECISION * mean / len(sizes)
        prior = _IMAGINED_PEOPLE * log_shares.sum() - np.vdot(pull, worths) / 2
        prior -= self._exponent_precision * log_exponents @ log_exponents / 2
        gradient = np.r_[
            (slopes.worths - pull).ravel(),
            sizes - sizes.sum() * np.exp(log_shares),
            slopes.exponents - self._exponent_precision * log_exponents,
        ]
        bends = np.r_[
            slopes.worth_bends.ravel() + _TASTE_PRECISION,
            sizes,
            slopes.exponent_bends + self._exponent_precision,
        ]
        return self._mass @ values + prior, gradient, bends

    def _split(self, mixture: Mixture, starts: int, rng: np.random.Generator) -> Mixture:
        """One more component, by the best of so many random splits, and of one for each."""
        worths, log_shares, log_exponents = mixture
        n, k = worths.shape
        parents = np.argsort(-log_shares)[np.arange(max(starts, k)) % k]
        offsets = rng.normal(scale=0.5, size=(n, len(parents)))
        whole = self.evaluate(worths, log_exponents)[0]
        members = _normalised(whole + log_shares[:, None])[1] * self._mass
        splits = []
        for span in chunks(slice(0, len(parents)), self._batch):
            tried = parents[span]
            centres = np.tile(worths[:, tried], 2)
            halves = centres + np.hstack([offsets[:, span], -offsets[:, span]])
            shares = np.full((2, len(tried), 1), 0.5)
            for _ in range(_SPLIT_STEPS):
                values, slopes_of = self.evaluate(halves, log_exponents)
                values = values.reshape(2, len(tried), len(self._mass)) + np.log(shares)
                values, probabilities = _normalised(values)
                weights = probabilities * members[tried]
                slopes = slopes_of(np.vstack(tuple(weights)))
                gradient = slopes.worths - _TASTE_PRECISION * (halves - centres)
                halves = halves + (gradient / (slopes.worth_bends + _TASTE_PRECISION)).clip(-1, 1)
                sizes = weights.sum(axis=2, keepdims=True) + _IMAGINED_PEOPLE
                shares = sizes / sizes.sum(axis=0)
            gains = np.vecdot(members[tried], values - whole[tried])
            at = gains.argmax()
            splits.append((gains[at], tried[at], halves[:, at :: len(tried)], shares[:, at, 0]))
        _, parent, halves, shares = max(splits, key=lambda split: split[0])
        return Mixture(
            worths=np.hstack([np.delete(worths, parent, axis=1), halves]),
            log_shares=np.r_[np.delete(log_shares, parent), log_shares[parent] + np.log(shares)],
            log_exponents=log_exponents,
        )

    def correlation(self, repeats: Floats, rng: np.random.Generator) -> float:
        """ρ, by which a person's score varies 1 + ρ · repeats times as much as the model says.

        Quirks raise that variance in every direction, and segments only in a few. So this is the
        median over the principal directions, without the first.
        """
        worths, _, log_exponents = next(self.fits(1, rng))
        steps = 1e-6 * rng.normal(size=(len(worths), min(len(worths) - 1, _DIRECTIONS)))
        values, slopes_of = self.evaluate(np.hstack([worths, worths + steps]), log_exponents)
        scores = values[1:] - values[0]

        def information(weights: Floats) -> Floats:
            gradients = slopes_of(np.broadcast_to(weights, values.shape)).worths
            return np.asarray(steps.T @ (gradients[:, :1] - gradients[:, 1:]))

        excess = (scores * self._mass) @ scores.T - information(self._mass)
        scales, axes = np.linalg.eigh(information(self._mass * repeats))
        kept = scales > 1e-5 * np.abs(scales).max()
        axes = axes[:, kept] / np.sqrt(scales[kept])
        by_direction = np.linalg.eigvalsh(axes.T @ excess @ axes)[:-1]
        return float(np.median(by_direction).clip(0, 1)) if len(by_direction) else 0.0


def _normalised(logs: Floats) -> tuple[Floats, Floats]:
    """The log of the sum of exp(logs) along the first axis, and each term's share of that sum."""
    largest = logs.max(axis=0)
    terms = np.exp(logs - largest)
    sums = terms.sum(axis=0)
    terms /= sums
    return largest + np.log(sums), terms


class Memberships(NamedTuple):
    """Which cluster each row of the data is in. The clusters are in no order."""

    probabilities: Floats  # [row, cluster]
    closeness: Floats  # [row, cluster]; the highest is the cluster's most typical member
    stability: Floats | None


class MixtureSearch:
    """Mixtures of 1, 2, 3, … components, scored on the sites or people that they did not see."""

    def __init__(
        self,
        population: Population,
        starts: int,
        rng: np.random.Generator,
        resources: Resources,
        folds: int | None = None,
    ) -> None:
        stated, shares, parts = as_choices(population, rng, resources)
        advice = f"Raise it, or shorten the rows with {option('truncate')}."
        resources.require(bytes_needed(stated), "the mixture's likelihood", advice)
        self._resources = resources
        self._choices = Choices.of(stated)
        cells = population.cells()
        _, firsts, self._kind_of_row = np.unique(population.by_row.kinds, True, True)
        self._kinds = self._kind_of_row[cells.rows]
        self._weights = population.effective_weights[cells.rows]
        self._answers = population.answers[firsts] @ shares
        self._mass = self._by_kind(cells.counts)
        repeats = (population.answers[firsts] @ parts - 1).clip(0)
        if repeats.any():
            correlation = self._sample(self._mass).correlation(repeats, rng)
            self._answers = (self._answers / (1 + correlation * repeats[:, None])).tocsr()
        self._everyone = self._sample(self._mass)

        # A cell's people are dealt to the folds one by one, and a site's all together.
        sites = np.zeros(len(cells.rows), np.int64)
        if population.sites is not None:
            sites = np.unique(population.sites[cells.rows], return_inverse=True)[1]
        self._sites = sites if sites.any() else None
        units = population.effective_size if self._sites is None else sites.max() + 1
        folds = folds or (_FOLDS if units < _TWO_FOLDS_FROM else 2)
        if self._sites is None:
            held = rng.multinomial(cells.counts, np.full(folds, 1 / folds)).T
        else:
            dealt = rng.permutation(sites.max() + 1) % folds
            held = cells.counts * (dealt[sites] == np.arange(folds)[:, None])
        self._held = held[held.any(axis=1)]
        self._paths = []
        for counts in self._held:
            mass = self._by_kind(cells.counts - counts)
            self._paths.append(self._sample(mass, mass > 0).fits(starts, rng))
        self._fits: list[list[Mixture]] = []  # by [k - 1, fold]
        self._scores: list[Floats] = []  # by [k - 1, fold, cell]

    def _by_kind(self, counts: Ints) -> Floats:
        sums = np.bincount(self._kinds, counts * self._weights, self._answers.shape[0])
        return sums.astype(np.float64)

    def _sample(self, mass: Floats, kinds: Flags | slice = slice(None)) -> _Sample:
        return _Sample(self._choices, self._answers[kinds], mass[kinds])

    @property
    def tried(self) -> int:
        """The most components that have been fitted."""
        return len(self._fits)

    def fit_up_to(self, k: int) -> None:
        sizes = len(self._mass), self._choices.uses.shape[1], self._choices.chosen.shape[1]
        self._resources.require(64 * max(sizes) * k, f"a mixture of {k:,} clusters")
        entries = self._answers.nnz + self._choices.entries
        seconds = _SECONDS_PER_ENTRY * entries * (len(self._held) - 1) * (k - self.tried)
        announce(f"a mixture of {k:,} clusters", seconds, [f"fewer {option('starts')}"])
        while self.tried < k:
            fits = [next(path) for path in self._paths]
            self._fits.append(fits)
            scores = [self._everyone.posterior(fit)[0][self._kinds] for fit in fits]
            self._scores.append(np.array(scores))

    def log_likelihood(self, k: int) -> float:
        """The mean over held-out people."""
        return float(np.average(self._scores[k - 1], weights=self._held * self._weights))

    def p_value(self, k: int, fewer: int) -> float:
        """Of "k components predict held-out units no better than fewer do", by a paired t-test."""
        gain = self.log_likelihood(k) - self.log_likelihood(fewer)
        residuals = self._weights * (self._scores[k - 1] - self._scores[fewer - 1] - gain)
        mass = self._held * self._weights
        if self._sites is None:
            variance = float(np.sum(self._held * residuals**2))
            squares = float(np.sum(mass * self._weights))
        else:
            by_site = np.bincount(self._sites, (self._held * residuals).sum(axis=0))
            variance = float(by_site @ by_site)
            squares = float(np.sum(np.bincount(self._sites, mass.sum(axis=0)) ** 2))
        units = float(mass.sum() ** 2 / squares)
        if units < 1.5:
            return 1.0
        error = np.sqrt(variance * units / (units - 1)) / mass.sum()
        return float(stdtr(units - 1, -gain / max(error, 1e-6)))

    def best_k(self, most: int) -> int:
        """The number of components that held-out people support."""
        self.fit_up_to(1)
        least = max(LEAST_GAIN, -LEAST_RELATIVE_GAIN * self.log_likelihood(1))
        # That is asked of a component's true worths. Estimating them costs up to a nat each, spread
        # over the people who were fitted, and a small sample must not pay that twice.
        fitted = self._mass.sum() * (1 - 1 / len(self._held))
        least = max(least / 4, least - self._choices.n / max(fitted, 1))
        best = 1
        for k in range(2, min(most, max(2, int(self._mass.sum()) // _FEWEST_PEOPLE)) + 1):
            self.fit_up_to(k)
            gain = self.log_likelihood(k) - self.log_likelihood(best)
            p_value = self.p_value(k, best)
            if gain >= least * (k - best) and (best > 1 or p_value <= LEVEL):
                best = k
            elif k > best + 1 or p_value < _SURE:  # only a doubtful failure gets a second chance
                break
            self._resources.progress("Clusters", k, most)
        self._resources.progress("Clusters", most, most)
        return best

    def memberships(self, k: int) -> Memberships:
        """From a fit to everyone. Stability is the overlap with the fits that left out a fold."""
        self.fit_up_to(k)
        everyone = self._everyone
        mixture = max(map(everyone.refit, self._fits[k - 1]), key=lambda peak: peak[0])[1]
        probabilities = everyone.posterior(mixture)[1]
        worths = np.pad(mixture.worths, ((0, 0), (0, 1)))  # the last are all equal
        values = everyone.evaluate(worths, mixture.log_exponents)[0]
        others = [everyone.posterior(fit)[1].argmax(axis=0) for fit in self._fits[k - 1]]
        return Memberships(
            probabilities=probabilities.T[self._kind_of_row],
            closeness=(values[:-1] - values[-1]).T[self._kind_of_row],
            stability=overlaps(probabilities.argmax(axis=0), others, self._mass, k),
        )


def overlaps(labels: Ints, others: list[Ints], weights: Floats, k: int) -> Floats | None:
    """Each cluster's mean Jaccard overlap with its best match in other labellings (Hennig 2007)."""
    if k == 1:
        return None
    both = np.array([np.bincount(labels * k + each, weights, k * k) for each in others])
    both = both.reshape(-1, k, k)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=2, keepdims=True) - both
    return np.asarray((both / np.where(either > 0, either, 1)).max(axis=2).mean(axis=0))
