from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import gammaln, logsumexp

from benchmarks import segments
from rankkern import Rankings
from rankkern.people.population import Population
from rankkern.preferences import mixture
from rankkern.preferences.choices import Choices
from rankkern.preferences.mixture import Mixture, MixtureSearch
from rankkern.preferences.statistics import stated_by
from rankkern.support.resources import make_resources


def search_of(data, weights=None):
    return MixtureSearch(
        Population.of(data, weights), 4, np.random.default_rng(0), make_resources()
    )


def log_posterior(fit, orders, mass):
    """Benter's model in each component, with the priors."""
    worths, log_shares, log_exponents = fit
    total = 0.0
    for order, weight in zip(orders, mass, strict=True):
        terms = log_shares.copy()
        for stage, exponent in enumerate(np.exp(log_exponents)):
            utilities = exponent * worths[order[stage:]]
            terms += utilities[0] - logsumexp(utilities, axis=0)
        total += weight * logsumexp(terms)
    mean = worths.mean(axis=1, keepdims=True)
    squares = mixture._TASTE_PRECISION * np.sum((worths - mean) ** 2)
    squares += mixture._MEAN_PRECISION * np.sum(mean**2)
    squares += mixture._EXPONENT_PRECISION * len(worths) * np.sum(log_exponents**2)
    return total + mixture._IMAGINED_PEOPLE * log_shares.sum() - squares / 2


def test_the_fit_is_a_peak_of_the_posterior_by_its_definition():
    rng = np.random.default_rng(0)
    orders = np.argsort(-segments.thurstone(60, 2, rng, 4)[0], axis=1)
    population = Population.of(Rankings.from_orders(orders, items=range(4)))
    mass = rng.random(60) * 3
    sample = mixture._Sample(Choices.of(stated_by(population)), population.answers, mass)
    fits = sample.fits(4, rng)
    next(fits)
    value, fit = sample.refit(next(fits))
    assert value == pytest.approx(log_posterior(fit, orders, mass))
    for _ in range(10):
        worths, logits, log_exponents = (x + 0.1 * rng.normal(size=x.shape) for x in fit)
        log_exponents[0] = 0
        nearby = Mixture(worths, logits - logsumexp(logits), log_exponents)
        assert log_posterior(nearby, orders, mass) < value


@pytest.mark.parametrize("sites", [None, np.arange(120) % 8])
def test_the_p_value_is_a_paired_t_test_over_people_or_sites(sites):
    rng = np.random.default_rng(0)
    search = search_of(
        replace(segments.total(segments.thurstone(120, 2, rng)[0], rng)[0], sites=sites)
    )
    search.fit_up_to(2)
    gains = (search._held * (search._scores[1] - search._scores[0])).sum(axis=0)
    if sites is not None:
        assert all(len(set(search._held.argmax(0)[search._sites == x])) == 1 for x in range(8))
        gains = np.bincount(search._sites, gains)
    expected = stats.ttest_1samp(gains, 0, alternative="greater").pvalue
    assert search.p_value(2, 1) == pytest.approx(expected)


@pytest.mark.parametrize("design", segments.DESIGNS)
@pytest.mark.parametrize("model", ["Thurstone", "Mallows"])
def test_one_population_is_not_split(design, model):
    rng = np.random.default_rng(0)
    utilities = (
        segments.mallows(2000, rng) if model == "Mallows" else segments.thurstone(2000, 1, rng)[0]
    )
    assert search_of(segments.DESIGNS[design](utilities, rng)[0]).best_k(2) == 1


@pytest.mark.parametrize("form", ["{} = {} > {} = {} = {} > *", "{} > {} > {} > {} > {} & {} > {}"])
@pytest.mark.parametrize("groups", [1, 2])
def test_answers_that_are_taken_as_pairs_find_camps_and_invent_none(form, groups):
    rng = np.random.default_rng(0)
    utilities = segments.thurstone(600, groups, rng)[0]
    orders = np.argsort(-utilities, axis=1)
    if "&" in form:  # two chains of random items
        shown = rng.permuted(orders, axis=1)
        orders = [
            [item for part in (row[:5], row[5:7]) for item in sorted(part, key=lambda x: -own[x])]
            for row, own in zip(shown, utilities, strict=True)
        ]
    data = Rankings.parse([form.format(*order) for order in orders], items=range(10))
    assert search_of(data).best_k(3) == groups


def test_a_small_sample_does_not_pay_twice_for_its_estimates():
    rng = np.random.default_rng(19)
    search = search_of(segments.chains(segments.thurstone(300, 2, rng)[0], rng, versions=True)[0])
    assert search.best_k(2) == 2
    assert search.log_likelihood(2) - search.log_likelihood(1) < mixture.LEAST_GAIN


def test_long_rankings_of_one_taste_are_not_split():
    rng = np.random.default_rng(0)
    assert search_of(segments.total(segments.mallows(200, rng, 50), rng)[0]).best_k(2) == 1


def test_a_handful_of_heavy_weights_are_a_handful_of_people():
    rng = np.random.default_rng(0)
    data = segments.total(segments.thurstone(200, 2, rng)[0], rng)[0]
    assert search_of(data).best_k(2) == 2
    assert search_of(data, np.where(np.arange(200) < 4, 1e6, 1)).best_k(2) == 1


def test_a_few_long_rankings_are_not_learned_by_heart():
    rng = np.random.default_rng(0)
    search = search_of(segments.total(segments.thurstone(5, 1, rng, 200)[0], rng)[0])
    assert search.best_k(8) == 1
    assert search.log_likelihood(1) > -1.1 * gammaln(201)  # that of equal worths
