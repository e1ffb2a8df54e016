"""One function for each parser. Any exception but rankkern's own is a fault, and so is a result
that does not survive being written in the notation and read again.
"""

import io
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from rankkern.errors import RankkernError, RankkernWarning
from rankkern.rankings.collection import Rankings
from rankkern.rankings.notation import parse_shape
from rankkern.readers.reading import read_with_report

_POLICIES = ("error", "skip", "repair", "repair")
_UNRANKED = (None, "last", "unknown", "last")
_EXTRAS: tuple[dict[str, Any], ...] = (
    {},
    {"missing": "0"},
    {"header": False},
    {"header_rows": 2},
    {"skip_lines": 1},
    {"columns": "2-3"},
    {"columns": "a*"},
    {"count_column": "1"},
    {"label": "2"},
    {"id_column": "1"},
    {"delimiter": "space"},
    {"decimal": ","},
    {"n_items": 9},
    {"items": ["a", "b", "c"]},
    {"encoding": "utf-16"},
    {"header": True},
    {"id_column": "1,2"},
    {"weight_column": "1"},
    {"tie_separator": "|"},
    {"cell_separator": "json"},
    {"cell_separator": "space"},
    {"transpose": True},
    {"screens": True},
    {"person_column": "1"},
    {"site_column": "2"},
    {"win_columns": "3-4"},
    {"score_columns": "4"},
    {"outcomes": "1,0,-1"},
    {"tie_separator": ", and"},
    {"levels": "a,b,1"},
    {"known_items": ["a", "b"]},
)

SEEDS = {
    "notation": [b'a > b = c > *\n"x & y" > a & b > c', b"a > b & b > c & c > a", b"3+2"],
    "table": [
        b"id,Rank1,Rank2,Rank3\nv,b,c,a\nw,a,undervote,a\n",
        b'Title\n\nid,ranking,n\n1,"a > b",2\n2,b > c > *,1\n',
        b'sep=;\nid;order\n1;"a;b;c;"\n',
        b"Q [a],Q [b],Q [c]\n1st,2nd,\n,1st,2nd choice\n",
    ],
    "numbers": [
        b'id;a;b;c\n1;1,5;2;NA\n2;"1.234,5";1e3;0\nTotal;3;4;5\n',
        b'Id,Q_1,Q_2\nId,Q - a,Q - b\n"{""ImportId"":1}",x,x\nr,1,2\n',
        b"Who,Rank these,,Age\n,a,b,Response\n1,1,2,3\n2,2,1,4\n",
    ],
    "grouped": [
        b"id,item,rank\n1,a,1\n1,b,1\n2,a,2\n2,$OVERVOTE,1\n",
        b"id,left,right,outcome\n1,a,b,left\n1,b,c,tie\n1,a,b,right\n",
        b"by,winner,loser\n1,a,b\n2,b,a\n3,a,c\n4,a,b\n5,c,b\n1,a,b\n",
        b"n,id,winner,loser\n2,1,a,b\n2,1,b,c\n2,1,c,a\n",
        b"# runs\n1 Q0 d1 1 9.5 run\n1 Q0 d2 2 8 run\n1 Q0 d2 1 8 other x\n",
        b"id,t,item,rank\n1,x,a,1\n1,x,b,2\n1,y,a,2\n1,y,b,1\n",
        b"model_a,model_b,winner_model_a,winner_model_b\na,b,1,0\n",
        b"left,right,l,r\na,b,2,0\nb,c,1,1-0\n",
        b",a,b\na,0,2\nb,1,-\n",
        b"id,item,best,worst\n1,a,1,0\n1,b,0,0\n1,c,0,1\n",
        b"id,ranking,rankkern_format,screen,times\n1,a > b,2,0,3\n1,b > *,2,1,1\n",
    ],
    "trials": [b"id,s_a,s_b,s_c,best,worst\n1,x,y,z,C,A\n1,w,x,y,A,\n2,x,y,,y,x\n"],
    "grid": [
        b"id,a(1),b(1),a(2),b(2)\nk,1,0,0,1\nm,1,1,0,0\n",
        b"T,5\n,M,M,M,M\n,a(1),b(1),a(2),b(2)\nCvr,,,,\n1,0,1,1,0\n",
    ],
    "blt": [b'3 1\n-2\n(x) 4 1 2=3 0 # a\n2 - 3 0\n0\n"a"\n"b" "party"\nc\n"title"\n'],
    "abif": [b'{"a": 1}\n=x:[X y]\n[Z]:z\n4:x>b=z # a\n2*x/5,"b"/2\n1:\n'],
    "records": [
        b'{"id":1,"left":"a","right":"b","winner":"tie"}\n{"id":1,"x":[{}]}\n',
        b'[["a","b"],["b",null]]',
        b'id,order\n1,"[""a"",[""b"",3]]"\n2,"[\'b\']"\n',
    ],
    "matrices": [
        b"%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 2\n1 3 -1\n2 2 1\n",
        b"#1.3\n2\t2\t1\t1\nid\tx\ts\tt\nage\t-\t1\t2\ng\tu\t1\t2\nh\tv\t2\t1\n",
        b"S1_a,S1_b,S2_a,S2_c\n1,2,2,1\n2,1,,\n",
    ],
    "preflib": [
        b"# NUMBER ALTERNATIVES: 3\n# NUMBER VOTERS: 3\n# ALTERNATIVE NAME 1: a\n"
        b"2: 1,{2,3}\n1: {},2\n",
        b"2\n0,a \n1,b \n3,3,2\n2,0,1\n1,{0,1}\n",
    ],
}


def notation(data: bytes) -> None:
    text = data[2:].decode(errors="replace")
    with suppress(RankkernError):
        parse_shape(text, 9)
    _read(data[:1] + b"\0" + data[2:], ["text"], text.split("\n"))


def table(data: bytes) -> None:
    _read(data, [None, "order", "text", None])


def numbers(data: bytes) -> None:
    _read(data, ["ranks", "scores"])


def grouped(data: bytes) -> None:
    _read(data, [None, "long", "pairs", "trec", "wins"])


def preflib(data: bytes) -> None:
    _read(data[:1] + b"\0" + data[2:], ["preflib", None])


def trials(data: bytes) -> None:
    _read(data, ["best-worst"], columns="s*")


def grid(data: bytes) -> None:
    _read(data, ["grid", None])


def blt(data: bytes) -> None:
    _read(data, ["blt", None])


def abif(data: bytes) -> None:
    _read(data, ["abif", None])


def records(data: bytes) -> None:
    _read(data, [None, "order", "scores"])


def matrices(data: bytes) -> None:
    _read(data, ["scores", "ranks"])


_ALL = (notation, table, numbers, grouped, preflib, trials, grid, blt, abif, records, matrices)
TARGETS: dict[str, Callable[[bytes], None]] = {target.__name__: target for target in _ALL}


def _read(data: bytes, layouts: list[str | None], source: Any = None, **options: Any) -> None:
    """The first two bytes choose the options, and the others are the file."""
    first, second = data[:2].ljust(2, b"\0")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", RankkernWarning)
        try:
            reading = read_with_report(
                source or io.BytesIO(data[2:]),
                layouts[first % len(layouts)],
                on_invalid=_POLICIES[first >> 2 & 3],
                combine="all" if first >> 6 else None,
                unranked=_UNRANKED[first >> 4 & 3],
                **options | _EXTRAS[second % len(_EXTRAS)],
            )
        except RankkernError:
            return
        found = reading.rankings
        assert all(len(column) == len(found) for column in reading.other_columns.values())
        assert len(found.ids) == len(found.counts) == len(found) > 0
        assert all(len(column) == len(found.given) for column in reading.answer_columns.values())
        if found.written is None:  # the answers may contradict
            found = found.with_rows(found.given.rows)
        again = Rankings.parse(found.to_text(), items=found.items, n_items=found.n_items)
        assert np.array_equal(again.rows.lengths, found.rows.lengths)
