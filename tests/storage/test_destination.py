"""What a result may replace, and who may read it."""

import sys

import pytest

import rankkern
from rankkern import OptionError
from rankkern.storage.destination import opened, refuse_table_ending


@pytest.mark.parametrize("name", ["old.csv", "OLD.XLSX", "votes.soi", "a.b.tsv.gz", "k.parquet"])
def test_a_page_never_takes_the_name_of_a_table(tmp_path, name):
    with pytest.raises(OptionError, match="name of a table"):
        refuse_table_ending(name, "a page", ".html")
    (tmp_path / "page.html").symlink_to(tmp_path / name)
    with pytest.raises(OptionError, match="name of a table"):
        refuse_table_ending(str(tmp_path / "page.html"), "a page", ".html")
    for fine in f"{name}.html", "csv", "-":
        refuse_table_ending(fine, "a page", ".html")


def test_a_matrix_never_replaces_the_file_that_its_rows_came_from(tmp_path):
    path, link = tmp_path / "votes.csv", tmp_path / "link.csv"
    path.write_text(content := "id,ranking\nann,a > b > c\nbo,b > a > c\n")
    link.hardlink_to(path)
    data, other = rankkern.read(path), rankkern.Rankings.parse(["c > a > b"])
    for rows, output, against in (data, path, None), (data[:1], link, None), (other, path, data):
        with pytest.raises(OptionError, match="would overwrite the input"):
            rankkern.write_gram(rows, output, against)
    assert path.read_text() == content


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such permissions")
def test_a_private_file_is_its_owner_s_alone_whatever_it_replaces(tmp_path):
    (tmp_path / "old.json").write_text("{}")
    (tmp_path / "old.json").chmod(0o644)
    for name in "old.json", "new.json":
        with opened(str(tmp_path / name), private=True) as stream:
            stream.write(b"[]")
        assert (tmp_path / name).stat().st_mode & 0o777 == 0o600
