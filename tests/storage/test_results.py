import json
import pickle

import pytest

import rankkern

DATA = rankkern.Rankings.parse(["a > b > c", "c > b > a", "b > a > c"])


def test_what_was_written_and_what_is_loaded_are_results(tmp_path):
    written = rankkern.write_gram(DATA, tmp_path / "k.npy", kernel="kendall")
    stored = rankkern.load(tmp_path / "k.npy", mmap=True)
    for result in (written, stored):
        assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
        assert json.loads(json.dumps(result.to_dict()))["about"]["kernel"] == "kendall"
        assert "npy" in result._repr_html_()
    assert stored.to_frame().loc["1", "2"] == -1


def test_text_labels_are_numbered_by_the_training_labels(tmp_path):
    path, labels = tmp_path / "k.libsvm", {"labels": ["z", "", "a"], "against_labels": list("zzy")}
    written = rankkern.write_gram(DATA, path, DATA, kernel="kendall", **labels)
    assert written.classes == {"y": 1, "z": 2, "a": 3}
    assert rankkern.load(path).labels.tolist() == [2, 0, 3]


def test_merge_keeps_to_its_memory(tmp_path):
    shard, whole = tmp_path / "1.npy", tmp_path / "k.npy"
    rankkern.write_gram(DATA, shard, kernel="kendall", shard="1/1")
    with pytest.raises(rankkern.ReachError, match="needs at least"):
        rankkern.merge([shard], whole, max_memory="1MB")
    assert rankkern.merge([shard], whole).shape == (3, 3)
