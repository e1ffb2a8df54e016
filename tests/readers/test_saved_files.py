"""A file as people save or type it gives the result of the clean one, or a plain error."""

import csv
import io
import re

import pytest

from rankkern import DataError, OptionError, RankkernWarning
from tests.conftest import ROOT

pytestmark = pytest.mark.usefixtures("both_paths")


def sample(name):
    return list(csv.reader((ROOT / "sample_data" / name).read_text().splitlines()[:25]))


SAMPLES = {
    "survey": (sample("simulated_survey.csv"), {}),
    "stars": (sample("simulated_stars.csv"), {"layout": "scores", "label": "group"}),
    "order": (
        [["id", "Rank1", "Rank2", "Rank3"], ["u", "Zoë", "b, Jr", 'c "x"'], ["v", "b, Jr", "", ""]],
        {"unranked": "last"},
    ),
    "long": (
        [["id", "item", "score"], ["u", "é", "1.5"], ["u", "b", "10.25"], ["v", "b", "3"]],
        {"unranked": "unknown"},
    ),
}


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def with_index(rows, name):
    return [[name, *rows[0]], *([str(at), *row] for at, row in enumerate(rows[1:], start=1))]


def each_cell(rows, change):
    return [rows[0], *([row[0], *map(change, row[1:])] for row in rows[1:])]


def upper_header(rows):
    telling = re.compile(r"id|ranking|group|Rank\d|item|score")
    return [[name.upper() if telling.fullmatch(name) else name for name in rows[0]], *rows[1:]]


ALTERATIONS = {
    "semicolons": lambda rows: saved(rows, delimiter=";"),
    "tabs": lambda rows: saved(rows, delimiter="\t"),
    "bars": lambda rows: saved(rows, delimiter="|"),
    "sep line": lambda rows: "sep=^\r\n" + saved(rows, delimiter="^"),
    "all quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL),
    "UTF-16": lambda rows: saved(rows, delimiter="\t").encode("utf-16"),
    "UTF-16 big-endian": lambda rows: ("\ufeff" + saved(rows)).encode("utf-16-be"),
    "byte-order mark": lambda rows: saved(rows).encode("utf-8-sig"),
    "Windows-1252": lambda rows: saved(rows).encode("cp1252"),
    "split accents": lambda rows: saved(rows).replace("ë", "e\u0308").replace("é", "e\u0301"),
    "CRLF": lambda rows: saved(rows, lineterminator="\r\n"),
    "CR": lambda rows: saved(rows, lineterminator="\r"),
    "no last line end": lambda rows: saved(rows).rstrip(),
    "title": lambda rows: "Spring poll\n" + saved(rows),
    "title with a comma": lambda rows: "Poll, spring\n\n" + saved(rows, delimiter=";"),
    "padded title": lambda rows: saved([["Poll"] + [""] * (len(rows[0]) - 1), [], *rows]),
    "remarks": lambda rows: "# Exported: today\n# By: me\n" + saved(rows),
    "code fence": lambda rows: f"```csv\n{saved(rows)}```\n",
    "empty rows": lambda rows: saved([*rows[:2], [""] * len(rows[0]), *rows[2:], []]),
    "a line of spaces": lambda rows: saved([*rows[:2], ["  "], *rows[2:]]),
    "ragged": lambda rows: re.sub(",+\n", "\n", saved(rows)),
    "last delimiter": lambda rows: saved([[*row, ""] for row in rows]),
    "last delimiter in the data": lambda rows: saved([rows[0], *([*r, ""] for r in rows[1:])]),
    "padding": lambda rows: saved([[f" {cell}\xa0" for cell in row] for row in rows]),
    "padding outside quotes": lambda rows: (
        saved(rows, quoting=csv.QUOTE_ALL).replace('","', '" , "').replace("\n", " \n")
    ),
    "header case": lambda rows: saved(upper_header(rows)),
    "column order": lambda rows: saved([[row[0], *row[:0:-1]] for row in rows]),
    "extra column": lambda rows: saved([[*rows[0], "note"], *([*row, "ok"] for row in rows[1:])]),
    "pandas index": lambda rows: saved(with_index(rows, "")),
    "index read and saved again": lambda rows: saved(with_index(rows, "Unnamed: 0")),
    "write.table": lambda rows: saved([rows[0], *with_index(rows, "")[1:]]),
    "decimal commas": lambda rows: re.sub(r"(\d)\.(\d)", r"\1,\2", saved(rows, delimiter=";")),
    "2.0": lambda rows: saved(each_cell(rows, lambda c: c + ".0" if c.isdigit() else c)),
}


def meaning(reading):
    data = reading.rankings
    levels = [[sorted(own.split(" = ")) for own in text.split(" > ")] for text in data.to_text()]
    return data.ids.tolist(), sorted(data.items), levels, reading.problems


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_an_altered_copy_reads_the_same(report, alteration):
    for rows, options in SAMPLES.values():
        altered = report(ALTERATIONS[alteration](rows), **options)
        assert meaning(altered) == meaning(report(saved(rows), **options))


@pytest.mark.parametrize(
    "cells",
    [
        "2nd,1st,3rd",
        "2nd choice,First Choice,Rank 3",
        "#2,1 (best),3 - least liked",
        "2.0,1e0,３",
        '"1,5",1,"1.000,5"',
        '"1,000",999.5,"1,000.5"',
        "1 000,999,1'001",
        "9007199254740993,9007199254740992,9007199254740994",
    ],
)
def test_spellings_of_a_rank(spelt, cells):
    assert spelt(f"a,b,c\n{cells}\n", layout="ranks") == ["b > a > c"]


def test_a_number_with_two_readings(spelt):
    content = 'a,b\n"1,234",2\n'
    with pytest.raises(DataError, match=r"1234 \(pass --decimal \.\) or 1.234 \(pass --decimal ,"):
        spelt(content, layout="scores")
    assert spelt(content, layout="scores", decimal=".") == ["a > b"]
    assert spelt(content, layout="scores", decimal=",") == ["b > a"]


@pytest.mark.parametrize("content", ["1,2.0,3\n3,,\n2,1.0,\n", "1.0e+00,2.0e+00,3e+0\n3,,\n2,1,\n"])
def test_whole_numbers_as_items(spelt, content):
    found = spelt("Rank1,Rank2,Rank3\n" + content, unranked="last")
    assert found == ["1 > 2 > 3 > *", "3 > *", "2 > 1 > *"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b,c\nb,a,c\n", {}, "--no-header"),
        ("a > b\nb > a\n", {}, "--no-header"),
        ("2,1,3\n1,2,3\n", {"layout": "ranks"}, "--no-header"),
        ("2nd,1st\n1st,2nd\n", {}, "--no-header"),
        ("Rank1,Rank2\nx,y,z,w\ny,x\nx,y\n", {}, r"row 1 \(line 2\): it has 4 cells"),
        ("a\nb,a,c\nc,a,b\n", {}, "it has 3 cells"),
        ('id,ranking\n1,"a > b\n2,b > a\n', {}, "line 2 has broken quotes"),
        ('id,ranking\n1,"A&B" > c\n', {}, "line 2 has broken quotes"),
        ("id,ranking\n1,a > b\nid,ranking\n", {}, "row 2 .* repeats the header"),
        ("Rank1,Rank2\na,b\nRank1,Rank2\n", {}, "row 2 .* repeats the header"),
        ("id,a,b\nu,1,2\nv,1,2\nTotal,2,4\n", {"layout": "ranks"}, "row 3 .* summary"),
        ("a,b,c\n1,2,N/A\n", {"layout": "ranks"}, "'N/A' in column 'c' .* --missing"),
        ("a,b,c\n1,two?,3\n", {"layout": "ranks"}, "'two\\?' in column 'b'"),
        ("a,a\n1,2\n", {"layout": "ranks"}, "both named 'a'"),
        ("a,,c\n1,2,3\n", {"layout": "ranks"}, "column 2 has values but no name"),
        ("Rank1,Rank2,Rnak3\na,b,c\nc,a,b\n", {}, "'Rnak3' is not named as a place"),
        ('order\n"a,b,c"\n"c,b,a"\n', {"layout": "order"}, "--cell-separator ,"),
        ("order\na > b\n", {"layout": "order"}, "--layout text"),
        ("ranking\n*\n", {}, "names no item"),
        ("id,ranking\n", {}, "holds no rankings"),
        ("", {}, "is empty"),
        ("ranking\na > b\n".encode("utf-16-le"), {}, "--encoding utf-16-le"),
        (b"ranking\na > \x81\n", {}, "line 2 is not valid Windows-1252"),
        (b"\x1f\x8b\x08\0\0", {}, "cannot be read"),
        (b"PAR1 PAR1", {}, "not readable as Parquet"),
        (b"PK\x03\x04", {}, "not a readable workbook"),
    ],
)
def test_what_cannot_be_read_safely_is_refused(report, content, options, message):
    with pytest.raises(DataError, match=message):
        report(content, unranked="last", **options)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("order\na;b\nc;d\n", ["a > b > *", "c > d > *"]),
        ("Poll\n\nanswer\na;b\nb\n", ["a > b > *", "b > *"]),
        (
            "p,q\norder,chaos\nchaos,\nlaw,chaos\n",
            ["order > chaos > *", "chaos > *", "law > chaos > *"],
        ),
        ("id,Rank1,,\n1,a,b,c\n2,c,b,a\n3,b,,\n", ["a > b > c > *", "c > b > a > *", "b > *"]),
    ],
)
def test_no_row_of_data_is_taken_for_a_header(spelt, content, texts):
    assert spelt(content, unranked="last") == texts


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("ranking\nNew York > newyork\n", {}, "'New York' and 'newyork'"),
        ("id,item,rank\nu,a,1\nU,a,1\n", {}, "count as two rankings: 'u' and 'U'"),
    ],
)
def test_what_deserves_a_look_gets_a_warning(report, content, options, message):
    with pytest.warns(RankkernWarning, match=message):
        report(content, **options)


def test_options_settle_the_form(spelt):
    assert spelt("x,y,z\nw\nv;a;b\n", header=False, skip_lines=2, id_column="1") == ["a > b"]
    assert spelt("a  b\tc\n 2 1 3\n", layout="ranks", delimiter="space") == ["b > a > c"]
    assert spelt("ranking\n山 > 川\n".encode("shift-jis"), encoding="shift-jis") == ["山 > 川"]
    assert spelt("Q,\nx,y\n2,1\n", layout="ranks", header_rows=2) == ["y > x"]
    assert spelt("a,b,c\n-,9,1\n", layout="ranks", missing=["-", 9], unranked="last") == ["c > *"]


@pytest.mark.parametrize(
    "options",
    [
        {"layout": "wide"},
        {"on_invalid": "ignore"},
        {"encoding": "hex"},
        {"delimiter": "ab"},
        {"skip_lines": -1},
        {"sheet": "Form1"},
        {"colums": "a"},
        {"layout": "text", "item_column": "id"},
        {"layout": "pairs"},
    ],
)
def test_wrong_options(report, options):
    with pytest.raises(OptionError):
        report("id,ranking\n1,a > b\n", **options)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_ranking_on_each_line(report, end):
    lines = ["", "Smith, J > Doe, A", "  ", '"A&B" > *', "x >"]
    reading = report(end.join(lines), "data.txt", on_invalid="skip")
    assert reading.rankings.to_text() == ["Smith, J > Doe, A", '"A&B" > *']
    assert reading.problems[0].place == "row 3 (line 5)"
    with pytest.raises(DataError, match="seems to be an id and a ranking"):
        report(f"u,a > b{end}v,b > a", "data.txt")
