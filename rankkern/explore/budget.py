"""Keep an analysis to --max-memory, and say when its draws will take long."""

from rankkern.errors import ReachError
from rankkern.support.resources import Resources, memory_need


def check_room(needed: float, resources: Resources, what: str) -> None:
    if needed > resources.memory:
        raise ReachError(f"{what} would need {memory_need(needed, resources.memory)}")
