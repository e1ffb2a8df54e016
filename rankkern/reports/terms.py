"""The former names of `rankkern.reports.compare`, until the report imports that."""

from rankkern.reports.compare import caveats, effect_tables, findings

__all__ = ["caveats", "findings"]

sheets = effect_tables
