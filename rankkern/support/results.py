"""What every result offers. `reports` presents them, and loads only when one is to be shown."""

import importlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plain(value: Any) -> Any:
    """Fit for JSON. A dataclass gives its fields, except those that start with an underscore."""
    if is_dataclass(value):
        value = {f.name: getattr(value, f.name) for f in fields(value) if f.name[0] != "_"}
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if hasattr(value, "dtype"):  # NumPy's, which `--help` must not load
        return plain(value.tolist()) if value.dtype == object else value.tolist()
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return str(value) if isinstance(value, PurePath) else value


class Result:
    def to_dict(self) -> dict[str, Any]:
        """Plain lists, numbers and texts, fit for JSON."""
        return dict(plain(self))

    def _repr_html_(self) -> str:
        from rankkern.reports.notebook import summary_html

        return summary_html(self)


class Tabular(Result):
    def to_columns(self) -> Mapping[str, Any]:
        """The table, as a list or an array for each column."""
        raise NotImplementedError

    def to_frame(self) -> Any:
        """The table as a pandas `DataFrame`. Nothing else needs pandas."""
        return importlib.import_module("pandas").DataFrame(self.to_columns())


class Plotted(Result):
    def plot(self, **options: Any) -> "Figure":
        """What the command draws, as a matplotlib `Figure`."""
        from rankkern.reports.notebook import figure

        return figure(self, **options)

    def _page(self, title: str, command: str | None = None) -> str:
        from rankkern.reports.notebook import page_html

        return page_html(self, title, command)
