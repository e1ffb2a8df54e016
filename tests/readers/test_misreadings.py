"""Files in which an id, a label, a remark or a total could pass for part of a ranking."""

import pytest

from rankkern.errors import DataError

pytestmark = pytest.mark.usefixtures("both_paths")

RANKS, SCORES, LAST = {"layout": "ranks"}, {"layout": "scores"}, {"unranked": "last"}
BOTH = ["a > b > c", "b > a > c"]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("name,best,middle,worst\nAnn,a,b,c\nBob,b,a,c\n", {}),
        ("Voter ID,p,q,r,group\n1,a,b,c,x\n2,b,a,c,y\n", {"layout": "order"}),
        ("When,Your 3rd choice,Your 1st choice,Your 2nd choice\nMon,c,a,b\nTue,c,b,a\n", {}),
        ("When,Pick [First],Pick [Second],Pick [Third]\nMon,a,b,c\nTue,b,a,c\n", {}),
        ("First name,Second name,a,b,c\nAnn,Lee,1st,2nd,3rd\nLee,Ann,2nd,1st,3rd\n", {}),
        ("My 1st choice,My 2nd choice,all\nx,y,a > b > c\ny,x,b > a > c\n", {}),
        ("Rank1,Rank2,Rank3,Rank4\na,b,c,Under Vote\nb,a,c,\n", {}),
        (",Unnamed: 0.1,Unnamed: 0,a,b,c\n0,0,0,3,2,1\n1,1,1,2,3,1\n", SCORES),
        ("user,item,ranking\nu,a,1\nu,b,2\nu,c,3\nv,a,2\nv,b,1\nv,c,3\n", {}),
        ("id,left,right,winner\nu,b,a,a\nu,b,c,b\nv,b,a,b\nv,c,a,right\n", {}),
        ("id,a,b,c\nunit,mg,mg,g\nu,3,2,1\nv,2,3,1\n", SCORES | {"on_invalid": "skip"}),
        ("id,a,b,c\nu,1,2,3\nv,2,1,3\nSum,3,3,6\nSD,1,1,1\n", RANKS | {"on_invalid": "skip"}),
        ("id,a,b,c\nMin,1,2,3\nMax,2,1,3\n", RANKS),
        ("a,b,c,count\n1,2,3,9\n2,1,3,8\n", RANKS | {"count_column": "count"}),
        ("a,b,c\n1,2,3\n2,1,3\n", RANKS | {"label": "y", "optional": ["label"]}),
        ("a,b,c,y\n1,2,3,1\n2,1,3,2\n", RANKS | {"label": "y", "optional": ["label"]}),
    ],
)
def test_only_the_rankings_are_read(spelt, content, options):
    assert spelt(content, **options) == BOTH


def test_items_may_have_the_headers_of_labels_and_years(spelt):
    assert spelt("price,label,age\n1,2,3\n3,1,2\n", **RANKS)[1] == "label > age > price"
    assert spelt("a,count\n1,2\n", columns="a,count", **SCORES) == ["count > a"]
    assert spelt("id,2019,2020\nu,2,1\n", **RANKS) == ["2020 > 2019"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("respondent,a,b,c\n1,1,2,3\n2,2,1,3\n", RANKS, "'respondent' .* --id-column"),
        ("sampleID,a,b\n1,.5,2\n2,3,.1\n", SCORES, "'sampleID' .* --id-column"),
        ("a,b,count\n1,2,10\n2,1,25\n", RANKS, "'count' .* --count-column"),
        ("a,b,label\n.5,2,0\n3,.1,1\n", SCORES, "'label' .* --label"),
        ("a,b,c\nd,e,f\nb,d,g\n", LAST, "--no-header"),
        ("worst,middle,best\na,b,c\nb,a,c\n", {}, "from worst to best"),
        ("Rank,Ann,Bob\n1,a,b\n2,b,c\n3,c,a\n", LAST, "down a column"),
        ("Q1_rank1,Q1_rank2,Q2_rank1,Q2_rank2\na,b,x,y\n", LAST, "several questions.*q2_"),
        ("id,a,b\n,(mg),(mg)\nu,1,2\n", SCORES, "row 1 .* is not a number"),
        ("id,a,b\nu,1,2\nv,2,1\nMean,1.5,1.5\nSD,.5,.5\n", RANKS, "row 3 .* summary"),
        ("ranking\na -> b\nb -> a\n", {}, "'->'"),
        ("id,ranking\n1,a b c\n2,b a c\n", LAST, "would be one name"),
        ("a b c\nb a c\n", {"layout": "order"}, "--delimiter space"),
        ("p,q,r,ward\na,b,c,x\nb,a,c,y\nc,b,a,x\n", LAST, "'ward' shares no name.*--columns 1-3"),
        ("item,Ann,Bob\ntea,1,2\nmilk,2,1\n", RANKS, "--transpose"),
        ("ranking\n1. a > b\n2. b > a\n", {}, "'1. a' is 'a' with a count"),
        ("ranking\nAnn: a > b\nBob: b > a\n", {}, "'Ann: a' is 'a' with a count, an id"),
        ("ranking\na > b ~ c\nb > c > a\n", {}, "--tie-separator '~'"),
        ("a,b,c,arm\n" + "1,2,3,1\n3,1,2,2\n" * 10, RANKS, "'arm' cannot fit"),
        ("a,arm,b,c\n" + "1,1,2,3\n3,2,1,2\n2,2,3,1\n" * 7, RANKS, "'arm' cannot fit .* 1,3-4"),
        ("ranking\na > b (4)\nb > a (2)\n", {}, "'b' with a count after it"),
        ("ranking\na > b: 4\nb > a: 2\n", {}, "'b' with a count after it"),
        ("Rank1,Rank2\na,b^c\nb,a^c\nc,a\n", LAST, r"--tie-separator '\^'"),
        ("id,order\nu,a-b-c\nv,c-a-b\n", LAST | {"layout": "order"}, "--cell-separator -"),
        (
            "%%MatrixMarket matrix coordinate real general\n1 3 1\n1 1 -2\n",
            SCORES | LAST | {"n_items": 5},
            "would tie with the zeros",
        ),
        ("id,left,right,winner\nu,1,2,2\n", {}, "the outcome '2'"),
        ("id,a,b\nu,1,2\nv,2,1\nw,1,2\n,4,5\n", RANKS, "row 4 .* seems to hold totals"),
        ("ranking\na > b # Ann\n", {}, "end in a remark"),
        ("ranking\na > b > ...\n", {}, "for all other items"),
        ("ranking\na > b\nSource: a poll\n", {}, "row 2 .* a title or a remark"),
        ("1,2,3\n2,1,3\n", RANKS, "--no-header"),
        ("a,b,c\n1,2,9\n3,4,1\n5,2,2\n9,8,12\n", SCORES, "row 4 .* is the sum of the others"),
        ("id,user,item,rank\n1,u,a,1\n2,u,b,2\n3,v,a,1\n", LAST, "pass --id-column user"),
    ],
)
def test_a_second_reading_is_named(report, content, options, message):
    with pytest.raises(DataError, match=message):
        report(content, **options)


def test_counts_follow_the_decimal_mark(report):
    content = "ranking;count\na > b;1.000\nb > a;2\n"
    with pytest.raises(DataError, match="--count-column count"):
        report(content)
    assert report(content, count_column="count", decimal=",").rankings.counts.tolist() == [1000, 2]


@pytest.mark.parametrize(
    ("content", "options", "first"),
    [
        ("taster,sample1,sample2\nAnn,2,1\nBob,1,2\n", RANKS, "sample2 > sample1"),
        (
            "x,y\nMilk Choc Bar,Choc Milk\nChoc Milk,Milk Choc Bar\n",
            {},
            "Milk Choc Bar > Choc Milk",
        ),
        ("candidate,a,b,c\nAnn,2,1,3\nBob,2,3,1\n", RANKS, "b > a > c"),
        ("NAME,Q1,Q2\nAnn,5,4\nBob,3,3\n", SCORES, "Q1 > Q2"),
        (
            "Rank1,Rank2,Rank3,Rank4,sex,region\n" + "a,b,c,d,1,3\nd,a,b,c,2,4\n" * 10,
            {},
            "a > b > c > d",
        ),
        (
            "id,a [1],a [2],b [1],b [2]\nu,x,,,x\nv,,x,x,\n",
            {},
            "a > b",
        ),
        ("a,b,c,d,e\n" + "1,2,3,4,4\n3,1,2,4.5,4.5\n" * 10, RANKS, "a > b > c > d = e"),
        ("x,y,[1]\na,b,\n", {}, "a > b"),
        ("ranking\nMilk Choc\nChoc Milk\n", LAST, "Milk Choc > *"),
        ("r1,r2,r3,best,worst\na,b,c,a,c\nb,c,a,b,a\n", {"columns": "r*"}, "a > b > c"),
    ],
)
def test_what_only_resembles_a_misreading_is_read(spelt, content, options, first):
    assert spelt(content, **options)[0] == first
