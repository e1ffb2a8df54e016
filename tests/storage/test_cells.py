from itertools import product

import pytest

from rankkern.support.cells import guard, unguard


def test_every_short_name_is_made_inert_and_comes_back():
    for length in range(6):
        for name in map("".join, product("'=-\\n \n\x1b", repeat=length)):
            cell = guard(name)
            assert unguard(cell) == name
            assert cell.isprintable()
            assert not cell.lstrip().startswith(("=", "-"))


@pytest.mark.parametrize("name", ["a-b", "'t Hooft", "C:\\new", "007", "", "名前"])
def test_an_ordinary_name_is_left_alone(name):
    assert guard(name) == unguard(name) == name


def test_a_change_of_writing_direction_is_spelled_out():
    assert guard("a\u202eb") == "'a\\u202eb"
    assert unguard("'a\\u202eb") == "a\u202eb"
