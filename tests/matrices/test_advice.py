"""Whatever a refusal or a warning suggests then works."""

import itertools
import re

import numpy as np
import pytest
from click.testing import CliRunner

import rankkern
from rankkern.cli import main
from tests.kernels.routes import chain, drawn


@pytest.fixture
def gram(tmp_path):
    def run(data, *flags):
        path, out = tmp_path / "data.txt", tmp_path / "out.npy"
        path.write_text("\n".join(data.to_text()))
        call = ["gram", str(path), "--n-items", str(data.n_items), "-o", str(out), *flags]
        result = CliRunner().invoke(main, call)
        return result.stderr, np.load(out) if result.exit_code == 0 else None

    return run


def offered(message, lead):
    found = re.search(f"{lead}: (.*?)\\.(\\s|$)", message)
    return [choice.split() for choice in found[1].split("; ")] if found else []


@pytest.mark.parametrize(
    ("forms", "n", "flags", "expected"),
    [
        (
            [chain(3)],
            10**6,
            ["--kernel", "adjacent"],
            {"adjacent-limit", "transposition", "kendall"},
        ),
        ([chain(3) + " > *"], 5000, ["--beta", "1e7"], {"--beta", "transposition", "kendall"}),
        (
            [chain(13)],
            13,
            ["--max-memory", "398MB", "--kernel", "adjacent"],
            {"--max-order", "--truncate", "kendall"},
        ),
        ([chain(2) + " > *"], 300, ["--scale", "raw"], {"--scale", "transposition", "kendall"}),
        ([chain(3)], 300, ["--scale", "raw"], {"--truncate", "transposition", "kendall"}),
        ([chain(2) + " > *"], 40, ["--kernel", "adjacent-limit"], {"transposition", "kendall"}),
    ],
)
def test_each_route_that_a_refusal_lists_works(gram, forms, n, flags, expected):
    data = drawn(forms, n, popular=13)
    message, matrix = gram(data, *flags)
    assert matrix is None
    added, others = offered(message, "to make it fit"), offered(message, "the kernel's options")
    assert {choice[0] for choice in added} | {choice[1] for choice in others} >= expected
    kept = flags[:2] if flags[:1] in (["--scale"], ["--max-memory"]) else []
    for choice in [*([*flags, *c] for c in added), *([*kept, *c] for c in others)]:
        message, matrix = gram(data, *choice)
        assert matrix is not None, message
        assert np.isfinite(matrix).all()


@pytest.mark.parametrize("n", [1000, 10**6])
@pytest.mark.parametrize(
    ("form", "flags", "value", "first"),
    [
        (chain(3) + " > *", ["--beta", "1"], "0", "transposition"),
        (chain(3) + " > *", ["--kernel", "transposition", "--beta", "1"], "1", "transposition"),
        (chain(3), ["--kernel", "transposition", "--beta", "0.01"], "1", "adjacent-limit"),
        (chain(4), ["--kernel", "adjacent-limit", "--beta", "1e12"], "1", "adjacent-limit"),
    ],
)
def test_following_a_warning_tells_the_rankings_apart(gram, n, form, flags, value, first):
    data = drawn([form], n, count=60, popular=20)
    message, _ = gram(data, *flags)
    assert f"nearly {value}" in message
    advice = offered(message, "the kernel's options")
    assert advice[0][1] == first
    items = [set(text.split()) - {">", "*"} for text in data.to_text()]
    sharing = np.triu([[bool(a & b) for b in items] for a in items], 1)
    for choice in advice:
        message, matrix = gram(data, *choice)
        assert "Warning" not in message
        sizes = np.abs(matrix[sharing])
        assert np.mean((sizes > 0.01) & (sizes < 0.99)) > 0.5, choice


def test_a_refused_scale_is_no_reason_to_cut_the_rankings(gram):
    message, _ = gram(drawn([chain(3)], 163), "--kernel", "transposition", "--scale", "raw")
    assert offered(message, "to make it fit") == [["--scale", "cosine"]]


def test_a_refusal_of_long_lists_says_which_lists_fit(gram):
    message, _ = gram(drawn([chain(7) + " > *"], 10**6), "--kernel", "adjacent")
    assert "and so would top-5 lists" in message


def test_a_refusal_of_short_rankings_blames_their_many_shapes():
    signs = itertools.product([" > ", " = "], repeat=5)
    forms = ["{}" + "".join(sign + "{}" for sign in row) for row in signs]
    with pytest.raises(rankkern.ReachError, match="It mixes 32 shapes"):
        rankkern.gram(drawn(forms, 1000, count=32), kernel="adjacent-limit", max_memory="100MB")
