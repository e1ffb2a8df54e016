"""Files whose libraries or formats could misread them silently. All are invented."""

import io
import json
import re
import zipfile

import openpyxl
import pandas as pd
import pyreadstat
import pytest

import rankkern
from rankkern import DataError

LAST = {"unranked": "last"}
SCORES = {"layout": "scores"}


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "чайник > кофе"),
        ("cp1253", "σύκο > κεράσι"),
        ("gb18030", "绿茶 > 咖啡"),
        ("cp932", "まぐろ > さけ"),
        ("cp949", "수박 > 포도"),
        ("cp1250", "jabłko > śliwka"),
    ],
)
def test_another_code_page_is_refused_with_the_flag_that_reads_it(spelt, encoding, text):
    content = f"ranking\n{text}\n".encode(encoding)
    with pytest.raises(DataError, match=f"--encoding {encoding} gives '{text.split()[0]}'"):
        spelt(content)
    assert spelt(content, encoding=encoding) == [text]


def test_a_run_as_nested_json_is_a_ranking_for_each_query(report):
    run = {"tea": {"x": 0.2, "y": 0.7}, "jam": {"y": -1.5, "x": 3}}
    data = report(json.dumps(run), "run.json").rankings
    assert (data.ids.tolist(), data.to_text()) == (["tea", "jam"], ["y > x", "x > y"])


@pytest.mark.parametrize(
    ("whole", "message"),
    [
        ({"version": "2", "ballots": [{"ranking": "a > b"}]}, "nested JSON"),
        ({"a": {"0": 1.5, "1": 2.5}, "b": {"0": 2.5, "1": 1.5}}, "orient='records'"),
        ({"first": ["a", "b"], "second": ["b", "a"]}, "nested JSON"),
        ({"ElectionId": "town", "Sessions": [{"RecordId": 1}]}, "Dominion"),
    ],
)
def test_other_nested_json_is_no_ranking(report, whole, message):
    with pytest.raises(DataError, match=message):
        report(json.dumps(whole), "a.json")


def test_a_nested_field_is_no_item(report):
    lines = [json.dumps({"ranking": text, "client": {"os": "x"}}) for text in ("a > b", "b > a")]
    reading = report("\n".join(lines), "a.jsonl")
    assert reading.rankings.to_text() == ["a > b", "b > a"]
    assert "'client'" in reading.notes[0]


def test_pabulib_is_named_with_flags_that_read_its_votes(spelt):
    content = "META\nkey;value\nvote_type;ordinal\nVOTES\nvoter_id;vote\nu;7,8\nv;8\n"
    with pytest.raises(DataError, match=r"Pabulib.*--skip-lines 4 --delimiter ';' --columns vote"):
        spelt(content, "a.pb")
    flags = {"skip_lines": 4, "delimiter": ";", "columns": "vote", "cell_separator": ","}
    assert spelt(content, "a.pb", **flags, **LAST) == ["7 > 8 > *", "8 > *"]


@pytest.mark.parametrize(
    "content",
    [
        '3 1\n2 1\n3 0\n5 2 0\n0\n"X"\n"Y"\n"Z"\n"Title"',
        '3 1\n2 1 3 0 5 2 0 0 "X" "Y" "Z" "Title"',
        '3 1\n2 1 3 0\n5 2\n0\n0\n"X" "Y" "Z"\n"Title"\n"Source"\n"Comment"',
        "3 1\n2 1 3 0\n5 2 0\n0\n" + "".join(f"# ALTERNATIVE NAME 1: {x}\n" for x in "XYZ"),
        "3,1,\n2,1,3,\n5,2,\n" + "".join(f'"Candidate 1","{x}","Party",\n' for x in "XYZ") + "T",
    ],
)
def test_a_blt_file_is_a_stream_of_ballots(report, content):
    data = report(content, "a.blt", **LAST).rankings
    assert (data.to_text(), data.counts.tolist()) == (["X > Z > *", "Y > *"], [2, 5])


def test_the_tail_that_preflib_added_to_a_list_is_no_draw(spelt):
    header = "# DATA TYPE: toc\n# MODIFICATION TYPE: {}\n# NUMBER ALTERNATIVES: 3\n"
    assert spelt(header.format("imbued") + "4: 2,{1,3}\n") == ["2 > *"]
    assert spelt(header.format("original") + "4: 2,{1,3}\n") == ["2 > 1 = 3"]


def test_a_preflib_file_that_lacks_voters_is_refused(report):
    with pytest.raises(DataError, match="announces 9 voters but holds 2"):
        report("# NUMBER ALTERNATIVES: 1\n# NUMBER VOTERS: 9\n2: 1\n")


@pytest.mark.parametrize(
    ("field", "entries", "message"),
    [
        ("real", "1 1 2.5D+01\n1 2 3", "line 3"),
        ("real", "1 1 2\n1 2 3,5", "line 4"),
        ("integer", "1 1 2.5\n1 2 3", "line 3"),
        ("integer", "1 2 2\n1 2 3", "row 1, column 2 twice"),
    ],
)
def test_matrix_market_loses_no_part_of_a_number(spelt, field, entries, message):
    with pytest.raises(DataError, match=message):
        spelt(f"%%MatrixMarket matrix coordinate {field} general\n1 2 2\n{entries}\n", **SCORES)


def test_matrix_market_in_lower_case(spelt):
    content = "%%matrixmarket matrix coordinate real general\r\n1 2 2\r\n1 1 .5\r\n1 2 1e1\r\n"
    assert spelt(content, **SCORES) == ["2 > 1 > *"]


FRUITS = {1: "fig", 2: "kiwi"}
SCALE = {1: "bad", 2: "good"}


@pytest.mark.parametrize(
    ("columns", "labels", "options", "expected"),
    [
        ({"rank1": [1, 2], "rank2": [2, 0]}, [FRUITS] * 2, {"missing": 0}, "kiwi > *"),
        (
            {"rank1": [1, 2], "rank2": [2, 9]},
            [FRUITS | {9: "None left"}] * 2,
            {"missing": 9},
            "kiwi > *",
        ),
        ({"rank1": [1, 2], "rank2": [2, 1]}, [FRUITS, None], {}, "kiwi > fig > *"),
        ({"rank1": [1, 2], "rank2": [2, 3]}, [FRUITS] * 2, {}, "kiwi > 3 > *"),
        ({"rank1": [1, 2], "rank2": [2, 1]}, [{1: "x", 2: "x"}] * 2, {}, "x (2) > x (1) > *"),
        ({"a": [2, 1], "b": [1, 2]}, [SCALE, SCALE | {9: "?"}], SCORES, "b > a > *"),
        (
            {"rank1": [1, 2], "rank2": [2, 1]},
            [FRUITS] * 2,
            {"encoding": "latin-1"},
            "kiwi > fig > *",
        ),
    ],
)
def test_value_labels_are_partial_maps(tmp_path, columns, labels, options, expected):
    labelled = {name: known for name, known in zip(columns, labels, strict=True) if known}
    pyreadstat.write_sav(pd.DataFrame(columns), tmp_path / "a.sav", variable_value_labels=labelled)
    assert rankkern.read(tmp_path / "a.sav", **options, **LAST).to_text()[1] == expected


def workbook(rows, merged=(), edit=lambda part: part):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    book.save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(edited := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, edit(source.read(name)))
    return edited.getvalue()


def test_a_merged_cell_holds_its_value_throughout(spelt):
    ranks = workbook([["x", "y", "z"], [2, 1, None], [1, 2, 3]], ["B2:C2"])
    assert spelt(ranks, layout="ranks") == ["y = z > x", "x > y > z"]
    long = [["id", "item", "rank"], ["u", "x", 2], [None, "y", 1], ["v", "x", 1], [None, "y", 2]]
    assert spelt(workbook(long, ["A2:A3", "A4:A5"])) == ["y > x", "x > y"]


def test_a_formula_that_was_never_computed_is_not_zero(spelt):
    def zeroed(part):
        return re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", part)

    def computed(part):
        return zeroed(part).replace(b'fullCalcOnLoad="1"', b"")

    rows = [["x", "y"], [1, "=A2*0"]]
    with pytest.raises(DataError, match="cell B2 has a formula with no saved value"):
        spelt(workbook(rows, edit=zeroed), **SCORES)
    assert spelt(workbook(rows, edit=computed), **SCORES) == ["x > y"]


def test_a_workbooks_escapes_and_its_strict_form(spelt):
    assert spelt(workbook([["ranking"], ["a_x0020_b_x000d_ > c"]])) == ["a b > c"]
    usual = b"schemas.openxmlformats.org/spreadsheetml/2006"
    strict = workbook([["ranking"]], edit=lambda part: part.replace(usual, b"purl.oclc.org/ooxml"))
    with pytest.raises(DataError, match="Strict Open XML"):
        spelt(strict)
