"""An evaluation of `--task rank`: in a terminal, in a notebook and as a page."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rankkern.learn.rank.result import RankEvaluation
from rankkern.reports import figures
from rankkern.reports.names import label
from rankkern.reports.page import Block, Table, result_page
from rankkern.reports.plot import BLUE, GREY, Plot
from rankkern.reports.tables import spell_choice, spell_difference
from rankkern.support.units import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BASELINES = {
    "no-kernel": "the same model without a kernel on rankings",
    "worths": "one order for everyone, by Plackett–Luce worths",
    "majority": "one order for everyone, by the majority on each pair",
    "ridge": "the worths, moved by a linear ridge on the rest of the ranking",
    "neighbours": "the mean of the nearest training people",
    "extra-trees": "extremely randomised trees on the columns",
    "density": "the smoothed density of Kondor and Barbosa",
}


def _name(result: Mapping[str, Any]) -> str:
    return "model" if result["kernel"] == "none" else f"model with {result['name']}"


def _best_first(record: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return sorted(record["results"], key=lambda result: -result["mean"])


def summary(found: RankEvaluation) -> list[Block]:
    record = found.to_record()
    return [*_verdict(record), _sheet(record)]


def _verdict(record: Mapping[str, Any]) -> list[str]:
    best = _best_first(record)[0]
    against = {each["against"]: each for each in best["comparisons"]}

    def standing(name: str) -> str:
        found = against[name]
        if found["p_value"] is None:  # one fold allows no test
            return "stands beside"
        if found["p_value"] >= 0.05:
            return "cannot be told from"
        return "beats" if found["difference"] > 0 else "loses to"

    rival = max(
        (x for x in record["baselines"] if x["name"] != "no-kernel"), key=lambda x: x["mean"]
    )
    sentences = [
        f"The {_name(best)} has τ = {best['mean']:z.3f}, and {standing(rival['name'])} the best "
        f"baseline, {rival['name']} ({rival['mean']:z.3f}). It gets {best['accuracy']:.1%} of the "
        f"hidden pairs right, and is {best['confidence']:.1%} sure on average."
    ]
    if "no-kernel" in against and len(best["scores"]) > 1:
        adds = "adds" if standing("no-kernel") == "beats" else "adds nothing clear"
        sentences.append(f"The kernel on rankings {adds} to τ.")
    if choice := spell_choice(best["usual_choice"]):
        sentences.append(f"Most folds chose {choice}.")
    return sentences


def _sheet(record: Mapping[str, Any]) -> Table:
    results = _best_first(record)
    protocol = record["protocol"]
    leads = {x["against"]: spell_difference(x) for x in results[0]["comparisons"]}
    leads |= {
        x["name"]: spell_difference((c := x["comparisons"][-1]) | {"difference": -c["difference"]})
        for x in results[1:]
    }
    rows = [
        [
            _name(each) if "kernel" in each else each["name"],
            f"{each['mean']:z.3f}",
            f"{each['sd']:.3f}" if len(each["scores"]) > 1 else "",
            f"{each['log_loss']:.3f}",
            leads.get(each["name"], ""),
        ]
        for each in results + record["baselines"]
    ]
    folds = f"{'1 of ' * protocol['holdout']}{protocol['folds']} folds"
    size = f"{counted(record['questions'], 'question')}, {folds}"
    title = f"Kendall's τ on {size}, {counted(protocol['repeats'], 'repeat')}"
    return Table(
        title, ["Method", "τ", "SD", "Log loss", "Lead of the first"], rows, range(1, 5), 0
    )


def blocks(found: RankEvaluation) -> list[Block]:
    *verdict, sheet = summary(found)
    key = [[each.name, _BASELINES[each.name]] for each in found.baselines]
    return [
        *verdict,
        *found.notes,
        sheet,
        "τ is the concordant less the discordant share of the hidden pairs that a person stated. "
        "Leads are paired by fold. Their p-values come from the corrected resampled t-test, which "
        "allows for the rows that folds share, but not for the number of comparisons.",
        Table("The baselines", ["Name", "Method"], key),
    ]


def plots(found: RankEvaluation) -> list[Plot]:
    record = found.to_record()
    results = _best_first(record)
    samples = [(_name(each), each["scores"], BLUE) for each in results]
    samples += [(each["name"], each["scores"], GREY) for each in record["baselines"]]

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot([0.5, 1], [0.5, 1], "--", color=GREY)
        for each in results:
            x, y, share = (
                [b[k] for b in each["calibration"]] for k in ("confidence", "accuracy", "share")
            )
            axes.scatter(
                x, y, [10 + 400 * part for part in share], alpha=0.7, label=label(_name(each))
            )
        axes.set(xlabel="Confidence", ylabel="Share of pairs right")
        figure.legend(loc="outside right upper", frameon=False)

    calibration = "Hidden pairs by confidence. Larger dots hold more, and the line is ideal."
    return [
        figures.strips(samples, "Kendall's τ", "Each test fold, and their mean with one SD."),
        Plot(6.5, 3.6, draw, calibration),
    ]


def ranking_page(found: RankEvaluation, command: str) -> str:
    return result_page("Predicting a ranking", blocks(found), plots(found), command)
