"""What a search has found."""

from typing import TYPE_CHECKING

from rankkern.optimize.search import Search
from rankkern.reports.blocks import Block, blocks
from rankkern.reports.names import label
from rankkern.reports.plot import BLUE, PALE, Plot
from rankkern.spelling import option
from rankkern.support.units import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def sentences(search: Search) -> list[str]:
    if (best := search.best) is None:
        return []
    trials = counted(len(search.trials), "trial")
    if search.require:
        trials += f" that agrees with {option('require')}"
    order = search.to_text(best.ranking)
    return [
        f"The best of {trials} has the value {best.value:.10g}: {order}",
        str(search.explanation),
    ]


@blocks.register
def search_blocks(search: Search, name: str = "value") -> list[Block]:
    def draw(figure: "Figure") -> None:
        values = [trial.value for trial in search.trials]
        numbers = range(1, len(values) + 1)
        axes = figure.subplots()
        axes.plot(numbers, values, ".", color=PALE, label="each trial")
        axes.step(numbers, search.best_so_far, where="post", color=BLUE, label="best so far")
        axes.locator_params(axis="x", integer=True)
        axes.set(xlabel="trial", ylabel=label(name))
        figure.legend(loc="outside right upper", frameon=False)

    lead = sentences(search) or ["No trial has finished with an order that is allowed."]
    return [*lead, Plot(7.5, 3.2, draw, "The best value so far, trial by trial.")]
