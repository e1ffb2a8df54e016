import base64
import json
import shlex
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

from rankkern.rankings.notation import quote
from tests.cli.running import run, write_table
from tests.learn.planted import camps

ITEM, CLASS, LABEL = "<script>x()</script> $a^$", '"><img src=x>[/b]\x1b[31m', "<b>y</b>"


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_stands_alone_shows_everything_and_keeps_names_as_text():
    data, camp = camps(1, 30)
    texts = [text.replace("a", quote(ITEM)) for text in data.to_text()]
    write_table("p.csv", texts, **{LABEL: [CLASS if x == "north" else "!" for x in camp]})
    Path("c.toml").write_text("folds = 2\ninner-folds = 2\npenalty = 1")
    kernels = ["adjacent beta=0,1,30", "kendall", "high-order weights=learn:svd weight-order=3"]
    call = ["evaluate", "p.csv", "--config", "c.toml", "--label", LABEL, "--rules", "10"]
    call += [word for kernel in kernels for word in ("--kernel", kernel)]
    table = run(*call, "--report", "r.html").stdout
    assert ITEM in table
    assert "[/b]\\x1b[31m" in table

    page = Parsed("r.html")
    text = "".join(page.texts)
    assert not {tag for tag, _ in page.tags} & {"script", "link", "a", "b", "iframe"}
    for shown in (
        ITEM,
        LABEL,
        '"><img src=x>',
        "Usual choice",
        "Learned weights",
        "Rules of kendall",
    ):
        assert shown in text
    images = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert [source.partition(",")[0] for source in images] == ["data:image/svg+xml;base64"] * 3
    drawings = [ElementTree.fromstring(base64.b64decode(each.partition(",")[2])) for each in images]
    assert "β" in "".join(drawings[1].itertext())

    command = shlex.split(next(each for each in page.texts if each.startswith("rankkern evaluate")))
    before = Path("r.html").read_bytes()
    Path("c.toml").unlink()
    assert run(*command[1:]).stdout == table
    assert Path("r.html").read_bytes() == before


def test_a_page_for_each_other_task():
    data, _ = camps(1, 30)
    write_table("p.csv", data.to_text(), y=range(30))
    quick = ("--folds", "2", "--holdout", "--penalty", "1", "--json", "--report", "r.html")
    regress = ("--label", "y", "--kernel", "weighted-kendall", "--weights", "top:2,3")
    conditional = ("--shape", "3+2", "--beta", "1")
    for call, words in (regress, "R² is {:.3f}"), (conditional, "Accuracy is {:.3f}"):
        mean = json.loads(run("evaluate", "p.csv", *call, *quick).stdout)["results"][0]["mean"]
        text = "".join(Parsed("r.html").texts)
        assert words.format(mean) in text
