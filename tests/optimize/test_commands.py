"""`rankkern suggest` and `rankkern optimize`."""

import csv
import io
import json
import shutil
import sys
import time
from pathlib import Path

import openpyxl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rankkern
from tests.cli.running import run, start

STORED = Path(__file__).parent / "files" / "trials-0.3.0.csv"
ODD_NAMES = ["=1+1", "-rf", "a b; touch made", "$(touch made)", 'x,"y"', "p > q"]

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs process groups")


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("items.txt").write_text("a\nb\nc\nd\n")


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def trials():
    return rows_of(Path("t.csv").read_text())


def call(budget, program, *flags):
    command = [sys.executable, "-S", "-c", f"import os, sys, time; names = sys.argv[1:]\n{program}"]
    usual = ["optimize", "t.csv", "--minimize", "cost", "--items", "items.txt", "--budget", budget]
    return [*usual, *flags, "--", *command]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("content", [None, b"", b"ranking,cost\n", "Ranking;Cost".encode("utf-16")])
def test_with_no_trials_it_gives_a_first_design(content):
    if content is not None:
        Path("t.csv").write_bytes(content)
    usual = ["suggest", "t.csv", "--minimize", "cost"]
    rows = rows_of(run(*usual, "--items", "items.txt", "--batch", 4).stdout)
    assert len({row["ranking"] for row in rows}) == 4
    assert {(row["predicted"], row["sd"]) for row in rows} == {("", "")}
    assert "name the items with --items" in run(*usual, code=2).stderr


def test_it_passes_over_every_row_and_says_when_none_is_left():
    rows = ["a > b > c,3", "a > c > b,", "b > a > c,nan", "b > c > *,1", "b > c > a,2"]
    Path("t.csv").write_text("\n".join(["ranking,cost", *rows]))
    record = json.loads(
        run("suggest", "t.csv", "--minimize", "cost", "--batch", 9, "--json").stdout
    )
    assert sorted(each["ranking"] for each in record["suggestions"]) == ["c > a > b", "c > b > a"]
    assert record["best"] == {"ranking": "b > c > a", "value": 1.5}
    assert (record["finished"], record["failed"], record["components"]) == (3, 1, [])
    assert "only 2 untried orders" in record["warnings"][0]
    error = run("suggest", "t.csv", "--maximize", "cost", "--require", "* > c", code=1).stderr
    assert "has the value 3: a > b > c" in error
    assert "no untried order is left" in error


def save(name, rankings, costs):
    if name.endswith(".parquet"):
        columns = {
            "ranking": pa.array(rankings, pa.string()),
            "cost": pa.array(costs, pa.float64()),
        }
        pq.write_table(pa.table(columns), name)
    elif name.endswith(".json"):
        records = [{"ranking": r, "cost": c} for r, c in zip(rankings, costs, strict=True)]
        Path(name).write_text(json.dumps(records))
    else:
        book = openpyxl.Workbook()
        for row in [("ranking", "cost"), *zip(rankings, costs, strict=True)]:
            book.active.append(row)
        book.save(name)


@pytest.mark.parametrize("name", ["t.parquet", "t.json", "t.xlsx"])
def test_a_table_may_be_empty_and_a_null_is_under_way(name):
    usual = ["suggest", name, "--minimize", "cost", "--items", "items.txt", "--json"]
    save(name, [], [])
    first = json.loads(run(*usual).stdout)["suggestions"][0]["ranking"]
    save(name, ["a > b > c > d", first], [2.5, None])
    record = json.loads(run(*usual, "--batch", 24).stdout)
    assert (record["finished"], record["failed"], len(record["suggestions"])) == (1, 0, 22)


@pytest.mark.parametrize("name", ["t.parquet", "t.json"])
def test_a_true_nan_is_a_failure(name):
    save(name, ["a > b > c", "b > a > c", "c > a > b"], [0.1 + 0.2, float("nan"), None])
    record = json.loads(run("suggest", name, "--minimize", "Cost", "--json").stdout)
    assert (record["finished"], record["failed"], record["best"]["value"]) == (1, 1, 0.1 + 0.2)


def test_a_config_file_may_hold_the_command_and_counts_places_from_its_folder():
    Path("job").mkdir()
    Path("job/places.txt").write_text("0 1 2 3\n1 0 1 2\n2 1 0 1\n3 2 1 0\n")
    command = json.dumps([sys.executable, "-S", "-c", "print(4)"])
    Path("job/c.toml").write_text(f'places = "places.txt"\n[optimize]\ncommand = {command}\n')
    run(*call(1, "")[:8], "--config", "job/c.toml")
    assert trials()[0]["cost"] == "4.0"


def test_damaged_json_is_not_taken_for_a_header():
    Path("t.json").write_text('[{"ranking": "a > b > c > d", "cost": 1')
    error = run("suggest", "t.json", "--minimize", "cost", "--items", "items.txt", code=1).stderr
    assert "not valid JSON" in error


def test_a_config_file_gives_the_options():
    Path("c.toml").write_text('maximize = "cost"\nitems = "items.txt"\n[optimize]\nbudget = 2\n')
    run("optimize", "t.csv", "--config", "c.toml", "--", sys.executable, "-S", "-c", "print(4)")
    assert (
        json.loads(run("suggest", "t.csv", "--config", "c.toml", "--json").stdout)["finished"] == 2
    )


def test_trials_may_come_in_any_layout():
    Path("t.csv").write_text("a;b;c;cost\n2;3;1;1,5\n1;2;3;2,25\n")
    shown = run("suggest", "t.csv", "--minimize", "cost", "--layout", "ranks", "--json").stdout
    assert json.loads(shown)["best"] == {"ranking": "c > a > b", "value": 1.5}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b > a,1", "row 2: a trial is a total order of all 3 items, but this partial"),
        ("b > a > cc,1\nc > b > a,1", "leaves out 'cc', which only row 2 names"),
        ("b = a > c,1", "leaves some of them unordered"),
        ("b > a > c,fast", "t.csv: row 2: the value 'fast' is not a number"),
        ("b > a > c,inf", "the value 'inf' is beyond ±1e+300"),
    ],
)
def test_a_bad_trial_is_named(row, cause):
    Path("t.csv").write_text(f"ranking,cost\na > b > c,1\n{row}\n")
    assert cause in run("suggest", "t.csv", "--minimize", "cost", code=1).stderr


def test_a_run_resumes_and_ends_when_no_order_is_left():
    program = "print('working'); print(names.index('c') + names.index('a') / 10)"
    run(*call(5, program))
    first = Path("t.csv").read_text()
    result = run(*call(30, program, "--json", "--plot", "best.svg", "--require", "d > b"))
    assert Path("t.csv").read_text().startswith(first)
    assert len({row["ranking"] for row in trials()}) == len(trials()) >= 12
    assert "no untried order" in result.stderr
    assert json.loads(result.stdout)["best"] == {"ranking": "c > a > d > b", "value": 0.1}
    assert "best so far" in Path("best.svg").read_text()


@pytest.mark.parametrize("rows", ["", "ranking,cost\r\na > b > c > d,\r\n"])
def test_a_spreadsheets_file_keeps_its_line_ends_and_its_trial_under_way(rows):
    Path("t.csv").write_bytes(rows.encode("utf-8-sig"))
    run(*call(2, "print(1)"))
    content = Path("t.csv").read_bytes().decode("utf-8-sig")
    assert content.startswith(rows)
    assert content.removeprefix(rows).count(",1.0\r\n" if rows else ",1.0\n") == 2


def test_names_stay_text():
    Path("items.txt").write_text("\n".join(ODD_NAMES))
    program = f"assert sorted(names) == {sorted(ODD_NAMES)!r}; print(names.index('-rf'))"
    run(*call(8, program))
    run(*call(9, program))
    assert not Path("made").exists()
    assert all(row["ranking"][0] not in "=-" and row["cost"] != "nan" for row in trials())
    assert sorted(rankkern.read("t.csv", label="cost").items) == sorted(ODD_NAMES)


def test_the_stored_file_resumes():
    shutil.copy(STORED, "t.csv")
    Path("items.txt").write_text("\n".join(ODD_NAMES))
    record = json.loads(run(*call(6, "print(100)", "--json")).stdout)
    assert (record["finished"], record["failed"], record["best"]["value"]) == (4, 2, -2.5)
    assert Path("t.csv").read_bytes().startswith(STORED.read_bytes())


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("print(1); sys.exit(3)", "status 3"),
        ("print(1); print('ok')", "no number"),
        ("pass", "no number"),
        ("os.kill(os.getpid(), 9)", "ended by signal 9"),
    ],
)
def test_failures_are_recorded_and_a_row_of_them_stops_the_run(failure, cause):
    error = run(*call(20, f"print('oh dear', file=sys.stderr); {failure}"), code=1).stderr
    assert "oh dear" in error
    assert cause in error
    assert [row["cost"] for row in trials()] == ["nan"] * 5
    mended = f"if not os.path.exists('once'): open('once', 'w'); {failure}\nelse: print(2)"
    assert "1 trial failed" in run(*call(8, mended)).stderr


HANGING = """
if os.fork() == 0:
    with open('pid.partial', 'w') as file: file.write(str(os.getpid()))
    os.rename('pid.partial', 'pid')
time.sleep(300)
"""


def test_a_time_out_ends_the_commands_children_too():
    assert "ran past --timeout 1" in run(*call(1, HANGING, "--timeout", 1), code=1).stderr
    wait_for(lambda: has_ended(int(Path("pid").read_text())))


def test_a_kill_loses_no_trial_and_leaves_no_child_and_no_lock():
    program = "if not os.path.exists('t.csv'): print(5); sys.exit()" + HANGING
    with start(*call(3, program)) as process:
        try:
            wait_for(Path("pid").exists)
            assert "another run is using t.csv" in run(*call(3, "print(1)"), code=1).stderr
        finally:
            process.kill()
    wait_for(lambda: has_ended(int(Path("pid").read_text())))
    run(*call(3, "print(1)"))
    assert [row["cost"] for row in trials()] == ["5.0", "1.0", "1.0"]
    assert not Path("t.csv.lock").exists()


def test_it_refuses_before_it_runs_or_writes():
    Path("t.csv").write_text("id,ranking,cost\n1,a > b > c > d,2\n")
    assert "just the columns ranking and cost" in run(*call(3, "print(1)"), code=1).stderr
    Path("t.csv").unlink()
    assert "up to 2,500 trials" in run(*call(10**6, "print(1)"), code=1).stderr
    assert "cannot run './absent'" in run(*call(3, "")[:9], "./absent", code=2).stderr
    assert not Path("t.csv").exists()
