"""What two runs must share before their rows may stand in one matrix."""

import hashlib
import json
from typing import Any

import numpy as np

from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Floats

# "data" is a digest, "settings" are the options, and "plan" is known once the job is set up.
Identity = dict[str, Any]


def identify(
    data: Rankings, against: Rankings | None, labels: Floats | None, settings: dict[str, Any]
) -> Identity:
    digest = hashlib.sha256(b"" if labels is None else labels.astype("<f8").tobytes())
    for each in (data,) if against is None else (data, against):
        rows = each.rows
        shapes = [repr(shape) for shape in rows.shapes]
        digest.update(json.dumps([each.items, each.ids.tolist(), shapes]).encode())
        for numbers, kind in ((rows.shape_ids, "<i4"), (rows.members, "<i4"), (each.counts, "<i8")):
            digest.update(np.ascontiguousarray(numbers, kind).data)
    return {"data": digest.hexdigest(), "settings": json.loads(json.dumps(settings))}


def difference(theirs: Identity, ours: Identity) -> str | None:
    """How another run differs from ours, to follow the words "it has"."""
    if theirs["data"] != ours["data"]:
        return "other rankings, ids, counts or labels"
    there, here = (each["settings"] | each["settings"]["options"] for each in (theirs, ours))
    for name in here | there:
        if name != "options" and there.get(name) != here.get(name):
            return (
                f"{name.replace('_', ' ')} {_brief(there.get(name))}, not {_brief(here.get(name))}"
            )
    if "plan" in ours and theirs["plan"] != ours["plan"]:
        return (
            f"a plan that may round differently, made for --max-memory {theirs['max_memory']}, "
            f"not {ours['max_memory']}"
        )
    return None


def _brief(value: Any) -> str:
    text = "unset" if value is None else str(value)
    return text if len(text) <= 40 else text[:37] + "..."
