"""Election files: made-up ballots, written in each form and read again."""

import numpy as np
import pytest

from rankkern import DataError

LAST, REPAIR = {"unranked": "last"}, {"unranked": "last", "on_invalid": "repair"}
NAMES = ["Ash, Jo", "Bo Li", "Cé 2nd", "Dee", "Eli #5"]


def ballots(seed):
    """Each is a count and levels of candidates' numbers."""
    rng = np.random.default_rng(seed)
    found = []
    for _ in range(12):
        order = rng.permutation(5)[: rng.integers(1, 6)]
        cuts = np.flatnonzero(rng.random(len(order) - 1) < 0.8) + 1
        found.append((int(rng.integers(1, 99)), [sorted(own) for own in np.split(order, cuts)]))
    return found


def joined(levels, tie, then, word=NAMES.__getitem__):
    return then.join(tie.join(map(word, own)) for own in levels)


def as_blt(votes):
    lines = [f"{n} {joined(own, '=', ' ', lambda at: str(at + 1))} 0" for n, own in votes]
    return ["5 1 # seats", *lines, "0", *(f'"{name}"' for name in NAMES), '"Title"']


def as_abif(votes):
    declared = [f"=c{at}:[{name}]" for at, name in enumerate(NAMES)]
    lines = [f"{n}: {joined(own, '=', ' > ', 'c{}'.format)} # x" for n, own in votes]
    return ['{"version": "0.1"}', "# a remark", *declared, *lines]


def as_rated_abif(votes):
    def ratings(levels):
        return sorted(
            f"[{NAMES[at]}]/{9 - place}" for place, own in enumerate(levels) for at in own
        )

    return [f"{n}:{', '.join(ratings(own))}" for n, own in votes]


def as_grid(header):
    def write(votes):
        boxes = [(rank, at) for rank in range(5) for at in range(5)]
        heads = [f'"{header.format(name=NAMES[at], rank=rank + 1)}"' for rank, at in boxes]
        rows = [[n, *(int(r < len(own) and at in own[r]) for r, at in boxes)] for n, own in votes]
        return [",".join(["votes", *heads]), *(",".join(map(str, row)) for row in rows)]

    return write


def as_places(votes):
    header = ",".join(f"Mayor 3rd Ward Choice {at + 1} ({7 * at})" for at in range(5))
    rows = [f'{row},N,{n},"' + joined(own, "|", '","') + '"' for row, (n, own) in enumerate(votes)]
    return [f"Record,Precinct,votes,{header}", *rows]


COUNTED = {"count_column": "votes"}
FORMS = {
    "blt": (as_blt, {}),
    "abif": (as_abif, {}),
    "rated abif": (as_rated_abif, {}),
    "places": (as_places, COUNTED | {"tie_separator": "|"}),
    "grid": (as_grid("{name}({rank})"), COUNTED),
    "grid with words": (as_grid("Mayor: {name} - Choice {rank}"), COUNTED | {"layout": "grid"}),
    "Clear Ballot": (as_grid("Choice_1_1:Mayor:{rank}:Vote For 1:{name}:NP"), COUNTED),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(5))
def test_each_form_gives_the_ballots(report, form, seed):
    write, options = FORMS[form]
    votes = ballots(seed)
    data = report("\r\n".join(write(votes)), "votes", **LAST, **options).rankings
    assert data.to_text() == [joined(own, " = ", " > ") + " > *" for _, own in votes]
    assert data.counts.tolist() == [n for n, _ in votes]


def test_blt_with_skips_withdrawals_and_parties(report):
    lines = ["3 1", "-2", "(a) 2 3 - 1 0", "1 0 2 0 0", "4 1", "0"]
    content = "\n".join([*lines, '"Ash" "Green"', 'Bo LI "Red"', "Cy", "Ward 1"])
    with pytest.raises(DataError, match=r"row 1 \(line 3\): it has an undervote"):
        report(content, "a.blt", **LAST)
    reading = report(content, "a.blt", **REPAIR)
    assert reading.rankings.to_text() == ["Cy > Ash > *", "Bo LI > *", "Ash > *"]
    assert "'Bo LI'" in reading.notes[0]
    assert report('2 1\n1 2 1 0\n0\n"A" "B" "T"', "a.blt").rankings.to_text() == ["B > A"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.blt", "2 1\n1 1 2 0\n", "cut short"),
        ("a.blt", '3 1\n1 1 2 0\n0\n"A"', "3 candidates"),
        ("a.blt", '1 1\n1 7 0\n0\n"A"', "no item 7"),
        ("a.blt", "3000000 1\n0", "limit"),
        ("a.blt", '2 1\n0.5 1 2 0\n0\n"A"\n"B"', "line 2"),
        ("a.abif", "2: a, b\n", "a comma gives no order"),
        ("a.abif", "2: a > [b\n", "expected a name"),
        ("a.txt", "1: a > b\n2: b > a\n3: a > b\n", "--layout abif.*--id-column"),
        ("a.csv", "ranking\n4 x a > b\n2 x b > a\n", "--count-column"),
        ("a.csv", "1st,2nd\n4:a,b\n2:b,a\n", "--count-column"),
        ("a.csv", "1st,2nd\na/b,c\nc,a\nb/c,a\nb,a\n", "--tie-separator /"),
        ("a.csv", '1st,2nd\n"a\nb",c\nb,a\n', "--tie-separator newline"),
        ("a.csv", "id,item,rank\n1,a|b,1\n2,a,1\n", r"--tie-separator '\|'"),
        ("a.csv", "1st,2nd,3rd\na,blank,blank\nb,a,c\nc,blank,blank\n", "--missing blank"),
        (
            "a.csv",
            "m1,m2,c1,c2\na,b,x,y\nb,a,x,y\na,b,y,x\n",
            "1-2 and 3-4 each seem to hold a ranking",
        ),
        ("a.csv", "a(1),b(1),a(2),b(2)\n1,0,0,1\n0,1,7,0\n" + "1,0,0,1\n" * 3, "neither 0 nor 1"),
    ],
)
def test_what_is_refused(report, name, content, message):
    with pytest.raises(DataError, match=message):
        report(content, name, **LAST)


@pytest.mark.parametrize(
    ("content", "options", "second"),
    [
        ("9:30 > 10:00\n10:00 > 9:30\n", {}, "10:00 > 9:30"),
        ("9:30 > noon\n10:00 > noon\n", {}, "10:00 > noon"),
        ("4:12>11\n2:11>12\n", {}, "11 > 12"),
        ("2 Fast > Fast\nFast > 2 Fast\n", {}, "Fast > 2 Fast"),
        ("1st,2nd,3rd\na|b,a,b\nb,a|b,a\n", {}, "b > a|b > a"),
        ("1st,2nd\na,b\na|b,c\n", LAST | {"items": ["a", "b", "c", "a|b"]}, "a|b > c > *"),
        ("V1,V2,V3,V4\na,b,x,y\nb,a,x,y\na,b,y,x\n", {}, "b > a > x > y"),
        ("1st,2nd,3rd\na,Under,Under\nover,b,a\n", REPAIR, "b > a > *"),
        ("1st,2nd,3rd\na,overvote,b\nb,skipped,a\n", REPAIR, "b > a > *"),
        ("Batch Id,Rank 1,Rank 2\n1,1,2\n1,2,under\n", LAST, "2 > *"),
        ("id,item,rank\n1,a,1\n2,b|a,1\n", LAST | {"tie_separator": "|"}, "b = a > *"),
    ],
)
def test_names_that_only_look_odd_and_marks(spelt, content, options, second):
    assert spelt(content, "votes", **options)[1] == second


def test_a_word_that_could_be_a_mark_is_an_item_if_listed_or_always_ranked(spelt):
    content = "1st,2nd\nover,under\nunder,even\n"
    with pytest.raises(DataError, match="'over' could be a ballot mark"):
        spelt(content, **LAST)
    assert spelt(content, items=["over", "under", "even"], **LAST)[0] == "over > under > *"
    assert spelt("1st,2nd\nover,under\nunder,over\n")[0] == "over > under"


DOMINION = """Town,5.1,,,,,,,,
,,Mayor,Mayor,Mayor,Mayor,Clerk,Clerk,Clerk,Clerk
,,A(1),B(1),A(2),B(2),X(1),Y(1),X(2),Y(2)
Cvr,Batch,NP,NP,NP,NP,NP,NP,NP,NP
7,1,0,1,1,0,1,0,0,1
"""


def test_a_grid_of_two_contests(spelt):
    assert spelt(DOMINION, columns="Mayor") == ["B > A"]
    with pytest.raises(DataError, match="3-6 for 'Mayor', or --columns 7-10 for 'Clerk'"):
        spelt(DOMINION)
    with pytest.raises(DataError, match="--layout grid"):
        spelt("A_1,B_1,A_2,B_2\n0,1,1,0\n", layout="scores")
    with pytest.raises(DataError, match="several contests"):
        spelt("a(1),a(2),b(1),b(2),x(1),x(2),y(1),y(2)\n" + "1,0,0,1,1,0,0,1\n" * 3)
