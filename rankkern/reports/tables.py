"""The tables of an evaluation, which the terminal and the page both show."""

from collections.abc import Mapping, Sequence
from typing import Any

from rankkern.learn import LOWER_IS_BETTER
from rankkern.reports.page import Table
from rankkern.support.units import counted

METRICS = {
    "accuracy": "Accuracy",
    "balanced-accuracy": "Balanced accuracy",
    "auc": "AUC",
    "r2": "R²",
    "mae": "Mean absolute error",
}


def best_first(record: Mapping[str, Any]) -> list[dict[str, Any]]:
    return sorted(record["results"], key=lambda result: -sign_of(record) * result["mean"])


def sign_of(record: Mapping[str, Any]) -> int:
    return -1 if record["metric"] in LOWER_IS_BETTER else 1


def spell_choice(choice: Mapping[str, Any]) -> str:
    shown = {key: f"{v:g}" if isinstance(v, float) else v for key, v in choice.items()}
    return " ".join(f"{key.replace('_', '-')}={value}" for key, value in shown.items())


def spell_difference(comparison: Mapping[str, Any]) -> str:
    text = f"{comparison['difference']:+z.3f}"
    p_value = comparison["p_value"]
    if p_value is None:
        return text
    return f"{text} ({'p<0.001' if p_value < 0.001 else f'p={p_value:.3f}'})"


def comparison_sheet(record: Mapping[str, Any]) -> Table:
    """The kernels from the best down, then the baselines."""
    results = best_first(record)
    baselines, protocol = record["baselines"], record["protocol"]
    rows: list[list[str]] = []
    for result in results + baselines:
        against = {each["against"]: each for each in result.get("comparisons", ())}
        rows.append(
            [
                result["name"] + (" (baseline)" if len(rows) >= len(results) else ""),
                f"{result['mean']:.3f}",
                f"{result['sd']:.3f}" if len(result["scores"]) > 1 else "",
                *(spell_difference(against[b["name"]]) if against else "" for b in baselines),
                spell_choice(result.get("usual_choice", {})),
            ]
        )
    header = ["Kernel", "Mean", "SD", *(f"vs {each['name']}" for each in baselines), "Usual choice"]
    folds = f"{'1 of ' * protocol['holdout']}{protocol['folds']} folds"
    title = (
        f"{METRICS[record['metric']]} on {counted(record['rows'], 'row')}, "
        f"{folds}, {counted(protocol['repeats'], 'repeat')}"
    )
    return Table(title, header, rows, range(1, len(header) - 1), marked=0)


def rules_sheet(name: str, rules: Sequence[Mapping[str, Any]]) -> Table:
    rows = [[f"{r['above']} above {r['below']}", r["favours"], f"{r['weight']:.2f}"] for r in rules]
    return Table(f"Rules of {name}", ["Rule", "Speaks for", "Weight"], rows, (2,))
