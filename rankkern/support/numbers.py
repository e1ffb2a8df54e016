"""The one parser of numbers, as people write them: 1.5, 1,5, 1 500 and 1e3."""

import re
import unicodedata

NOT_AVAILABLE = frozenset(["", "NA", "NaN", "nan"])

_LONGEST = 400


def _style(point: str, groups: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+|\d+)"
    digits = rf"(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:e[+-]?\d{{1,4}})?"
    return re.compile(rf"[+-]?(?:{digits}|inf|infinity)", re.ASCII)


_STYLES = {".": _style(".", ", '"), ",": _style(",", ". '")}


def normalised(text: str) -> str:
    if not text.isascii():  # full-width digits, no-break spaces, a true minus
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    return text.lower()


def number_in(text: str, decimal: str) -> str | None:
    """The number as Python spells it, if the text is one with this decimal mark."""
    if len(text) > _LONGEST or not _STYLES[decimal].fullmatch(text := normalised(text)):
        return None
    for separator in " '" + ("," if decimal == "." else "."):
        text = text.replace(separator, "")
    return text.replace(",", ".")


def is_number(text: str) -> bool:
    return any(number_in(text, decimal) is not None for decimal in _STYLES)


def numbers_in(cells: list[str], decimal: str | None) -> tuple[list[str | None], int | None]:
    """Each cell's number, and a cell such as 1,234 if the others do not settle what it is."""
    if decimal or not any("," in cell for cell in cells):
        return [number_in(cell, decimal or ".") for cell in cells], None
    readings = [(number_in(cell, "."), number_in(cell, ",")) for cell in cells]
    only_point = any(point and not comma for point, comma in readings)
    only_comma = any(comma and not point for point, comma in readings)
    unclear = (
        at for at, (point, comma) in enumerate(readings) if point and comma not in (None, point)
    )
    spelt = [(comma or point) if only_comma else (point or comma) for point, comma in readings]
    return spelt, next(unclear, None) if only_point == only_comma else None
