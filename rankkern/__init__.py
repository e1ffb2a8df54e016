"""Exact kernel matrices for total, partial and tied rankings.

The names in `__all__` are public, with those in the `__all__` of `rankkern.kernels` and
`rankkern.fourier`. Each loads on first use.
"""

from typing import TYPE_CHECKING

from rankkern.errors import (
    ClusterError,
    DataError,
    OptionError,
    OutputError,
    RankkernError,
    RankkernWarning,
    ReachError,
)
from rankkern.support.lazy import lazy_names

if TYPE_CHECKING:
    from rankkern import fourier, kernels
    from rankkern.explore.cluster import Clustering, cluster
    from rankkern.explore.compare import Comparison, compare
    from rankkern.explore.consensus import Consensus, consensus, probability
    from rankkern.explore.embed import RankingMap, embed
    from rankkern.explore.report import Report, report
    from rankkern.inspection.api import inspect
    from rankkern.inspection.result import Inspection
    from rankkern.jobs.shards import merge
    from rankkern.jobs.writing import write_gram
    from rankkern.learn.api import evaluate, fit
    from rankkern.learn.evaluation import Evaluation
    from rankkern.learn.model import Model, load_model
    from rankkern.learn.rank.model import RankModel
    from rankkern.learn.rank.request import RankPrediction
    from rankkern.learn.rank.result import RankEvaluation
    from rankkern.matrices.api import Features, features, gram, precompute
    from rankkern.matrices.estimates import Estimate, estimate
    from rankkern.operators.api import KernelOperator, operator
    from rankkern.rankings.collection import Rankings
    from rankkern.readers.reading import read, read_with_report
    from rankkern.readers.report import Problem, Reading
    from rankkern.storage.contents import StoredMatrix, Written
    from rankkern.storage.formats import load

__version__ = "0.2.0"

__all__ = [
    "ClusterError",
    "Clustering",
    "Comparison",
    "Consensus",
    "DataError",
    "Estimate",
    "Evaluation",
    "Features",
    "Inspection",
    "KernelOperator",
    "Model",
    "OptionError",
    "OutputError",
    "Problem",
    "RankEvaluation",
    "RankModel",
    "RankPrediction",
    "RankingMap",
    "Rankings",
    "RankkernError",
    "RankkernWarning",
    "ReachError",
    "Reading",
    "Report",
    "StoredMatrix",
    "Written",
    "cluster",
    "compare",
    "consensus",
    "embed",
    "estimate",
    "evaluate",
    "features",
    "fit",
    "fourier",
    "gram",
    "inspect",
    "kernels",
    "load",
    "load_model",
    "merge",
    "operator",
    "precompute",
    "probability",
    "read",
    "read_with_report",
    "report",
    "write_gram",
]

__getattr__ = lazy_names(
    __name__,
    {
        "Clustering": "explore.cluster",
        "Comparison": "explore.compare",
        "Consensus": "explore.consensus",
        "Estimate": "matrices.estimates",
        "Evaluation": "learn.evaluation",
        "Features": "matrices.api",
        "Inspection": "inspection.result",
        "KernelOperator": "operators.api",
        "Model": "learn.model",
        "Problem": "readers.report",
        "RankEvaluation": "learn.rank.result",
        "RankModel": "learn.rank.model",
        "RankPrediction": "learn.rank.request",
        "RankingMap": "explore.embed",
        "Rankings": "rankings.collection",
        "Reading": "readers.report",
        "Report": "explore.report",
        "StoredMatrix": "storage.contents",
        "Written": "storage.contents",
        "cluster": "explore.cluster",
        "compare": "explore.compare",
        "consensus": "explore.consensus",
        "embed": "explore.embed",
        "estimate": "matrices.estimates",
        "evaluate": "learn.api",
        "features": "matrices.api",
        "fit": "learn.api",
        "fourier": "fourier",
        "gram": "matrices.api",
        "inspect": "inspection.api",
        "kernels": "kernels",
        "load": "storage.formats",
        "load_model": "learn.model",
        "merge": "jobs.shards",
        "operator": "operators.api",
        "precompute": "matrices.api",
        "probability": "explore.consensus",
        "read": "readers.reading",
        "read_with_report": "readers.reading",
        "report": "explore.report",
        "sklearn": "sklearn",
        "write_gram": "jobs.writing",
    },
)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
