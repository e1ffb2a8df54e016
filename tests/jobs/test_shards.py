from pathlib import Path

import pytest

import rankkern
from rankkern import DataError, OptionError
from tests.cli.running import files, run, write_table
from tests.jobs.jobs import CASES, JOBS, interrupt, totals, written


def shards(total, **job):
    """In both formats, and last first."""
    names = [f"{number}.{'npy' if number % 2 else 'parquet'}" for number in range(1, total + 1)]
    for number, name in enumerate(names, start=1):
        written(name, shard=(number, total), **job)
    return names[::-1]


@pytest.mark.parametrize(("name", "form"), CASES)
def test_merged_shards_are_the_bytes_of_one_run(name, form, small_blocks):
    job = JOBS[name]()
    job["labels"] = range(len(job["data"]))
    rankkern.merge(shards(3, **job), f"k.{form}")
    assert Path(f"k.{form}").read_bytes() == written(f"whole.{form}", **job)


@pytest.mark.parametrize("form", ["npy", "libsvm"])
def test_the_commands_keep_counts_and_labels_even_with_more_shards_than_rows(form):
    write_table("data.csv", totals(3, 4).to_text(), group="xyx", people=[1, 4, 1])
    job = [
        "gram",
        "data.csv",
        "--kernel",
        "kendall",
        "--label",
        "group",
        "--count-column",
        "people",
    ]
    names = [f"{number}.{'parquet' if number < 3 else 'npy'}" for number in range(1, 8)]
    for number, name in enumerate(names, start=1):
        assert f"shard {number}/7" in run(*job, "--shard", f"{number}/7", "-o", name).stderr
    assert "3 x 3 Gram" in run("merge", *names, "-o", f"k.{form}").stderr
    run(*job, "-o", f"whole.{form}")
    assert Path(f"k.{form}").read_bytes() == Path(f"whole.{form}").read_bytes()


def test_a_shard_can_be_resumed(small_blocks):
    job = JOBS["rows"]() | {"shard": "2/3"}
    interrupt("k.npy", resume=True, **job)
    assert written("k.npy", resume=True, **job) == written("whole.npy", **job)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"shard": "1/3"}, "shard 1/3 comes twice"),
        ({"shard": "3/4"}, "4 shards in all, not 3"),
        ({"shard": None}, "without --shard"),
        ({"data": totals(200, 9)[::-1]}, "other rankings"),
        ({"scale": "raw"}, "scale raw, not cosine"),
    ],
)
def test_a_foreign_or_repeated_shard_is_refused(change, cause):
    job = JOBS["rows"]()
    names = shards(3, **job)
    written("3.npy", **job | {"shard": "3/3"} | change)
    with pytest.raises(DataError, match=cause):
        rankkern.merge(sorted(names), "k.npy")
    assert files() == sorted(names)


def test_a_missing_or_cut_shard_is_named():
    names = shards(4, **JOBS["rows"]())
    with pytest.raises(DataError, match=r"2 of the 4 shards are missing: 1, 3$"):
        rankkern.merge(names[::2], "k.npy")
    Path("3.npy").write_bytes(Path("3.npy").read_bytes()[:5000])
    with pytest.raises(DataError, match=r"3\.npy.*cut short"):
        rankkern.merge(names, "k.npy")


@pytest.mark.parametrize("shard", ["0/3", "4/3", "1", "1/0", (1, 2, 3), (1.5, 2), 2])
def test_shards_count_from_1(shard):
    with pytest.raises(OptionError, match="from 1 to N"):
        written("k.npy", shard=shard, **JOBS["rows"]())


def test_text_cannot_hold_a_shard():
    with pytest.raises(OptionError, match="merge can join them as csv"):
        written("k.csv", shard="1/2", **JOBS["rows"]())


@pytest.mark.parametrize("name", ["1.npy", "1.parquet"])
def test_no_changed_byte_reaches_the_merged_matrix(name):
    job = {"data": totals(4, 5), "kernel": "kendall", "labels": range(4)}
    sound, expected = written(name, shard="1/2", **job), written("whole.npy", **job)
    written("2.npy", shard="2/2", **job)
    refused = 0
    for at in range(0, len(sound), 1 + len(sound) // 400):
        Path(name).write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
        try:
            rankkern.merge([name, "2.npy"], "k.npy")
        except DataError:
            refused += 1
        else:  # padding, or what Parquet stores twice
            assert Path("k.npy").read_bytes() == expected, at
    assert refused > 100


def test_a_damaged_shard_sends_nothing_down_a_pipe():
    names = shards(2, **JOBS["rows"]())
    content = bytearray(Path("2.parquet").read_bytes())
    content[len(content) // 2] ^= 64
    Path("2.parquet").write_bytes(content)
    result = run("merge", *names, "-o", "-", code=1)
    assert "2.parquet as a shard: its checksum is wrong" in result.stderr
    assert result.stdout == ""
