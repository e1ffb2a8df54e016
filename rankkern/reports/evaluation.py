"""An evaluation in a notebook, and as the page of `rankkern evaluate --report`."""

from collections.abc import Mapping, Sequence
from typing import Any

from rankkern.learn.evaluation import Evaluation
from rankkern.reports import figures
from rankkern.reports.page import Block, Page, Table
from rankkern.reports.plot import BLUE, GREY, Plot
from rankkern.reports.tables import (
    METRICS,
    best_first,
    comparison_sheet,
    rules_sheet,
    sign_of,
    spell_choice,
    spell_difference,
)
from rankkern.support.arrays import Floats


def blocks(found: Evaluation) -> list[Block]:
    return [*found.notes, comparison_sheet(found.to_record())]


def plots(found: Evaluation) -> list[Plot]:
    return [_scores_plot(found.to_record())]


def _scores_plot(record: Mapping[str, Any]) -> Plot:
    results = best_first(record)
    samples = [(each["name"], each["scores"], BLUE) for each in results]
    samples += [(each["name"], each["scores"], GREY) for each in record["baselines"]]
    caption = "Each test fold, and their mean with one SD."
    return figures.strips(samples, METRICS[record["metric"]], caption)


def evaluation_page(
    record: Mapping[str, Any],
    subject: str,
    tensors: Sequence[tuple[str, str, Floats]],
    command: str,
) -> str:
    """`tensors` are the learned weights, each with its kernel's name and its class."""
    page = Page(f"Predicting {subject}")
    metric = METRICS[record["metric"]]
    results = best_first(record)
    page.paragraph(_verdict(results[0], record["baselines"], metric, sign_of(record)))
    for note in record["notes"]:
        page.paragraph(note)

    page.heading("Comparison")
    page.table(comparison_sheet(record))
    page.add([_scores_plot(record)])
    if len(results) > 1:
        rows = [[each["name"], spell_difference(each["comparisons"][-1])] for each in results[1:]]
        page.table(Table("Against the best kernel", ["Kernel", "Difference"], rows, (1,)))
    page.paragraph(
        "Differences are paired by fold. Their p-values come from the corrected resampled t-test, "
        "which allows for the rows that folds share, but not for the number of comparisons."
    )

    _add_curves(page, record, metric)
    if tensors:
        page.heading("Learned weights")
    for name, speaks_for, tensor in tensors:
        panels = [("", tensor)]
        axes = ("first item's place", "second item's place")
        if tensor.ndim > 2:
            panels = [(f"first item in place {at + 1}", each) for at, each in enumerate(tensor)]
            axes = axes[1], "third item's place"
        page.add([figures.heat_maps(panels, *axes, f"{name}, for the class {speaks_for}.")])
    if explained := [each for each in results if each.get("rules")]:
        page.heading("Rules")
        page.paragraph("The pairs that weigh most, with each kernel's usual choice fitted again.")
        for each in explained:
            page.table(rules_sheet(each["name"], each["rules"]))
    page.heading("Command")
    page.code(command)
    return page.html()


def _verdict(
    best: Mapping[str, Any], baselines: Sequence[Mapping[str, Any]], metric: str, sign: int
) -> str:
    extreme = "highest" if sign > 0 else "lowest"
    sentences = [f"{metric} is {extreme} with {best['name']}, at {best['mean']:.3f}."]
    for baseline, found in zip(baselines, best["comparisons"], strict=False):
        name = f"the {baseline['name']} baseline ({baseline['mean']:.3f})"
        if found["p_value"] is None or found["p_value"] >= 0.05:
            sentences.append(f"These folds cannot tell it from {name}.")
        else:
            sentences.append(
                f"It {'beats' if sign * found['difference'] > 0 else 'loses to'} {name}."
            )
    return " ".join(sentences)


def _add_curves(page: Page, record: Mapping[str, Any], metric: str) -> None:
    """A plot for each tuned kernel, along its first grid, with a line for each of the rest."""
    levels = {each["name"]: each["mean"] for each in record["baselines"]}
    tuned = [each for each in record["results"] if each["curve"]]
    if tuned:
        page.heading(f"{metric} against each setting")
        page.paragraph(
            "Only C is chosen inside the folds here, so the peak of a curve flatters its kernel. "
            "The comparison above does not."
        )
    for result in tuned:
        option, *others = result["curve"][0]["setting"]
        lines: dict[str, list[tuple[Any, float, float]]] = {}
        for point in result["curve"]:
            name = spell_choice({key: point["setting"][key] for key in others}) or result["kernel"]
            lines.setdefault(name, []).append(
                (point["setting"][option], point["mean"], point["sd"])
            )
        across = "β" if option == "beta" else option.replace("_", " ")
        caption = f"{result['name']}: the mean over the test folds, with one SD."
        page.add([figures.curves(lines, levels, across, metric, caption)])
