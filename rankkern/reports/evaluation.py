"""An evaluation as blocks: the verdict, the comparison, and what the models learned."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rankkern.learn.evaluation import Evaluation, RankEvaluation, sign_of
from rankkern.learn.experiment import Outcome, PairedTest, Rule
from rankkern.reports import figures
from rankkern.reports.blocks import Block, Heading, PageOnly, Table, blocks
from rankkern.reports.names import label
from rankkern.reports.plot import BLUE, GREY, Plot
from rankkern.support.units import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_METRICS = {
    "accuracy": "Accuracy",
    "balanced-accuracy": "Balanced accuracy",
    "auc": "AUC",
    "r2": "R²",
    "mae": "Mean absolute error",
    "tau": "Kendall's τ",
}
_RANK_BASELINES = {
    "no-kernel": "the same model without a kernel on rankings",
    "worths": "one order for everyone, by Plackett–Luce worths",
    "majority": "one order for everyone, by the majority on each pair",
    "ridge": "the worths, moved by a linear ridge on the rest of the ranking",
    "neighbours": "the mean of the nearest training people",
    "extra-trees": "extremely randomised trees on the columns",
    "density": "the smoothed density of Kondor and Barbosa",
}
_PAIRING = (
    "Differences are paired by fold. Their p-values come from the corrected resampled t-test, "
    "which allows for the rows that folds share, but not for the number of comparisons."
)


@blocks.register
def evaluation_blocks(
    evaluation: Evaluation, notes_said: bool = False, rules_asked: bool = True
) -> list[Block]:
    """Notes that were said already, and rules that nobody asked for, go to a page alone."""
    results = sorted(evaluation.results, key=lambda each: -sign_of(evaluation.metric) * each.mean)
    metric = _METRICS[evaluation.metric]
    samples = [(_name(evaluation, each), each.scores, BLUE) for each in results]
    samples += [(each.name, each.scores, GREY) for each in evaluation.baselines]
    scores = figures.strips(samples, metric, "Each test fold, and their mean with one SD.")
    notes: Sequence[Block] = [PageOnly(evaluation.notes)] if notes_said else evaluation.notes
    if isinstance(evaluation, RankEvaluation):
        key = [[each.name, _RANK_BASELINES[each.name]] for each in evaluation.baselines]
        meaning = "τ is the concordant less the discordant share of the hidden pairs stated."
        return [
            *_rank_verdict(evaluation),
            *notes,
            _rank_table(evaluation, results),
            PageOnly([f"{meaning} {_PAIRING}", Table("The baselines", ["Name", "Method"], key)]),
            scores,
            _calibration_plot(evaluation, results),
        ]
    details: list[Block] = [scores]
    if results[1:]:
        rows = [[each.name, _difference(each, results[0].name)] for each in results[1:]]
        details.append(Table("Against the best kernel", ["Kernel", "Difference"], rows, (1,)))
    rules: list[Block] = [rules_table(each.name, each.rules) for each in results if each.rules]
    refitted = "The pairs that weigh most, with each kernel's usual choice fitted again."
    return [
        _verdict(evaluation, evaluation.baselines),
        *(each.explanation for each in results if each.explanation),
        *notes,
        _label_table(evaluation, results),
        PageOnly([*details, _PAIRING, *_curves(evaluation), *_heat_maps(evaluation)]),
        PageOnly([Heading("Rules"), refitted] if rules else []),
        *(rules if rules_asked else [PageOnly(rules)]),
    ]


def format_choice(choice: Mapping[str, Any] | None) -> str:
    shown = {key: f"{x:g}" if isinstance(x, float) else x for key, x in (choice or {}).items()}
    return " ".join(f"{key.replace('_', '-')}={value}" for key, value in shown.items())


def rules_table(name: str, rules: Sequence[Rule]) -> Table:
    rows = [[f"{r.above} above {r.below}", r.favours, f"{r.weight:.2f}"] for r in rules]
    return Table(f"Rules of {name}", ["Rule", "Speaks for", "Weight"], rows, (2,))


def _name(evaluation: Evaluation, result: Outcome) -> str:
    if evaluation.task != "rank" or result.kernel is None:
        return result.name
    return "model" if result.kernel == "none" else f"model with {result.name}"


def _test(result: Outcome, against: str) -> PairedTest | None:
    return next((each for each in result.comparisons or () if each.against == against), None)


def _difference(result: Outcome, against: str, sign: int = 1) -> str:
    if (test := _test(result, against)) is None:
        return ""
    text = f"{sign * test.difference:+z.3f}"
    if test.p_value is None:
        return text
    return f"{text} ({'p<0.001' if test.p_value < 0.001 else f'p={test.p_value:.3f}'})"


def _lead(evaluation: Evaluation, against: str) -> int:
    """1 if the best kernel clearly beats that baseline, -1 if it clearly loses, or else 0."""
    test = _test(evaluation.best, against)
    if test is None or test.p_value is None or test.p_value >= 0.05:
        return 0
    return 1 if sign_of(evaluation.metric) * test.difference > 0 else -1


def _verdict(evaluation: Evaluation, rivals: Sequence[Outcome]) -> str:
    best = evaluation.best
    metric = _METRICS[evaluation.metric]
    extreme = "highest" if sign_of(evaluation.metric) > 0 else "lowest"
    sentences = [f"{metric} is {extreme} with {best.name}, at {best.mean:z.3f}."]
    if evaluation.task == "rank":
        sentences = [f"The {_name(evaluation, best)} has τ = {best.mean:z.3f}."]
    elif len(evaluation.results) == 1:
        sentences = [f"{metric} is {best.mean:z.3f} with {best.name}."]
    standings = {1: "It beats", -1: "It loses to", 0: "These folds cannot tell it from"}
    if len(best.scores) == 1:
        standings = {0: "One fold allows no test against"}
    for lead, standing in standings.items():
        alike = [each for each in rivals if _lead(evaluation, each.name) == lead]
        if names := [f"the {each.name} baseline ({each.mean:z.3f})" for each in alike]:
            sentences.append(f"{standing} {(' and ' if lead else ' or ').join(names)}.")
    return " ".join(sentences)


def _rank_verdict(evaluation: Evaluation) -> list[str]:
    best = evaluation.best
    simple = [each for each in evaluation.baselines if each.name != "no-kernel"]
    sentences = [
        _verdict(evaluation, [max(simple, key=lambda each: each.mean)]),
        f"It gets {best.accuracy:.1%} of the hidden pairs right, and is {best.confidence:.1%} "
        "sure on average.",
    ]
    if len(simple) < len(evaluation.baselines) and len(best.scores) > 1:
        adds = "adds" if _lead(evaluation, "no-kernel") > 0 else "adds nothing clear"
        sentences.append(f"The kernel on rankings {adds} to τ.")
    if choice := format_choice(best.usual_choice):
        sentences.append(f"Most folds chose {choice}.")
    return sentences


def _title(evaluation: Evaluation, size: str) -> str:
    protocol = evaluation._protocol
    folds = f"{'1 of ' if protocol.holdout else ''}{protocol.folds} folds"
    return (
        f"{_METRICS[evaluation.metric]} on {size}, {folds}, {counted(protocol.repeats, 'repeat')}"
    )


def _mean_and_sd(outcome: Outcome) -> list[str]:
    return [f"{outcome.mean:z.3f}", f"{outcome.sd:.3f}" if len(outcome.scores) > 1 else ""]


def _label_table(evaluation: Evaluation, results: list[Outcome]) -> Table:
    baselines = evaluation.baselines
    rows = [
        [
            each.name if at < len(results) else f"{each.name} (baseline)",
            *_mean_and_sd(each),
            *(_difference(each, baseline.name) for baseline in baselines),
            format_choice(each.usual_choice),
        ]
        for at, each in enumerate(results + baselines)
    ]
    header = ["Kernel", "Mean", "SD", *(f"vs {each.name}" for each in baselines), "Usual choice"]
    title = _title(evaluation, counted(evaluation.rows, "row"))
    return Table(title, header, rows, numeric=range(1, len(header) - 1), marked=0)


def _rank_table(evaluation: RankEvaluation, results: list[Outcome]) -> Table:
    best = results[0]
    rows = [
        [
            _name(evaluation, each),
            *_mean_and_sd(each),
            f"{each.log_loss:.3f}",
            _difference(best, each.name) or _difference(each, best.name, sign=-1),
        ]
        for each in results + evaluation.baselines
    ]
    header = ["Method", "τ", "SD", "Log loss", "Lead of the first"]
    title = _title(evaluation, counted(evaluation.questions, "question"))
    return Table(title, header, rows, numeric=range(1, 5), marked=0)


def _calibration_plot(evaluation: Evaluation, results: list[Outcome]) -> Plot:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot([0.5, 1], [0.5, 1], "--", color=GREY)
        for each in results:
            bins = each.calibration or []
            x, y, shares = ([b[key] for b in bins] for key in ("confidence", "accuracy", "share"))
            sizes = [10 + 400 * share for share in shares]
            axes.scatter(x, y, sizes, alpha=0.7, label=label(_name(evaluation, each)))
        axes.set(xlabel="Confidence", ylabel="Share of pairs right")
        figure.legend(loc="outside right upper", frameon=False)

    caption = "Hidden pairs by confidence. Larger dots hold more, and the line is ideal."
    return Plot(6.5, 3.6, draw, caption)


def _curves(evaluation: Evaluation) -> list[Block]:
    """A plot for each tuned kernel, along its first grid, with a line for each of the rest."""
    metric = _METRICS[evaluation.metric]
    levels = {each.name: each.mean for each in evaluation.baselines}
    plots = []
    for result in evaluation.results:
        if not result.curve:
            continue
        across, *others = result.curve[0]["setting"]
        lines: dict[str, list[tuple[Any, float, float]]] = {}
        for point in result.curve:
            name = format_choice({key: point["setting"][key] for key in others}) or result.name
            lines.setdefault(name, []).append(
                (point["setting"][across], point["mean"], point["sd"])
            )
        axis = "β" if across == "beta" else across.replace("_", " ")
        caption = f"{result.name}: the mean over the test folds, with one SD."
        plots.append(figures.curves(lines, levels, axis, metric, caption))
    caution = (
        "Only C is chosen inside the folds here, so the peak of a curve flatters its kernel. "
        "The comparison above does not."
    )
    return [Heading(f"{metric} against each setting"), caution, *plots] if plots else []


def _heat_maps(evaluation: Evaluation) -> list[Block]:
    plots = []
    for result in evaluation.results:
        for name, tensor in result._tensors.items():
            panels = [("", tensor)]
            axes = "first item's place", "second item's place"
            if tensor.ndim > 2:
                panels = [(f"first item in place {at + 1}", each) for at, each in enumerate(tensor)]
                axes = axes[1], "third item's place"
            plots.append(figures.heat_maps(panels, *axes, f"{result.name}, for the class {name}."))
    return [Heading("Learned weights"), *plots] if plots else []
