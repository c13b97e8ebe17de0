import bz2
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rfbounds.datasets import _files, load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLEAN = "mass,top speed,price\n1.5,2000,3\n-4.25,5,6.5\n7,8e-3,9\n"
X, Y = [[1.5, 2000], [-4.25, 5], [7, 0.008]], [3, 6.5, 9]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def run(content, target="price", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, target, **options)

    return run


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "thousands": GERMAN.replace("2000", "2.000,0"),
    "quoted thousands": CLEAN.replace("2000", '"2,000"'),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": CLEAN.replace("top speed", '"top speed"').replace(",", "   "),
    "spaces and decimal commas": GERMAN.replace("top speed", "speed").replace(";", " "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.replace("mass", "maß").encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "a title": "Cars of 2024, all models\n\n" + CLEAN,
    "a padded title": "Cars;;\n;;\n" + GERMAN,
    "a row of units": CLEAN.replace("price\n", "price\nkg,km/h,EUR\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "header case and spaces": CLEAN.replace("price", " PRICE "),
    "numpy's commented header": "# " + CLEAN,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "a footer": CLEAN + "Total,2005,18.5\nSource: a survey\n",
    "two files joined": CLEAN.replace("7,", CLEAN.splitlines()[0] + "\n7,"),
    "pandas' row numbers": pd.DataFrame(np.column_stack([X, Y]), columns=["a", "b", "price"]).to_csv(),
    "R's row names": 'a b price\n"1" 1.5 2000 3\n"2" -4.25 5 6.5\n"3" 7 8e-3 9\n',
    "a column of names": 'name,a,b,price\n"x, 1",1.5,2000,3\n"y\nz",-4.25,5,6.5\nw,7,8e-3,9\n',
    "a total under names": "name,a,b,price\nA,1.5,2000,3\n#2,-4.25,5,6.5\nC,7,8e-3,9\nSum,4.25,2005,18.5\n",
    "bzip2": bz2.compress(CLEAN.encode(), 5),
    "missing values": CLEAN + "?,1,2\n1,NA,2\n1,2,\n",
    "a typographic minus": CLEAN.replace("-4", "−4"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it(read, form):
    data = read(SAVED[form])
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


@given(
    st.lists(st.tuples(*[st.floats(-1e6, 1e6)] * 3), min_size=4, max_size=8),
    st.sampled_from([",.", ";,", "\t."]),
)
def test_what_pandas_writes_reads_back(tmp_path_factory, rows, marks):
    path, rows = tmp_path_factory.mktemp("table") / "t.csv", [*rows, (0.5, 0.25, 0.5)]
    pd.DataFrame(rows, columns=["a", "b", "y"]).to_csv(path, sep=marks[0], decimal=marks[1])
    data = load(path, "y")
    assert np.column_stack([data.X, data.y]).tolist() == list(map(list, rows))


@given(
    st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_few_rare_letters_in_a_short_file_are_read_as_they_are(word, encoding):
    assert _files.decode(f"n,{word}\n1,2\n".encode(encoding), "t.csv") == f"n,{word}\n1,2\n"


def test_what_is_dropped_is_counted_aloud(read):
    with pytest.warns(UserWarning, match="dropped 3 of 6 rows"):
        read(SAVED["missing values"])
    (note,) = read(SAVED["a column of names"]).notes
    assert note.startswith("dropped 1 column(s) of text: name ")


def test_a_table_without_a_header_keeps_its_first_row(read):
    assert read(CLEAN.split("\n", 1)[1], -1).y.tolist() == Y
    assert read("?,?,3\n1,2,4\n5,6,7\n", 2, missing="mean").X.tolist() == [[3, 4], [1, 2], [5, 6]]


def test_look_alikes_are_read_as_they_are_meant(read):
    assert read("1,5 200,5\n3,5 400,5\n", -1).y.tolist() == [200.5, 400.5]
    assert read("a\tprice\n1.250\t2.000\n3.125\t4.500\n").y.tolist() == [2, 4.5]
    assert read("output,a,price\naverage,1,2\nlast,3,4\naverage,5,7\n").y.tolist() == [2, 4, 7]
    assert read("0,1\n0.5,2\n3,4\n", 1).y.tolist() == [2, 4]


def test_pandas_default_header_is_not_data(read):
    assert read(pd.DataFrame(np.column_stack([X, Y])).to_csv(index=False), 2).y.tolist() == Y


def test_text_labels_and_chosen_classes(read):
    table = "a,b,kind\n1,2,cat\n3,4,dog\n5,7,eel\n"
    assert read(table, "kind", classes=["dog", "cat"], drop=["b"]).y.tolist() == [-1, 1]
    with pytest.raises(ValueError, match="labels cat, dog, eel; set classes"):
        read(table, "kind")


@pytest.mark.parametrize(
    "names", [("1.1", "1.10"), ("1234567890123456789", "1234567890123456788"), ("None", "NA")]
)
def test_classes_that_look_alike_stay_apart(read, names):
    table = "a,kind\n1,{0}\n2,{1}\n3,{0}\n5,7\n".format(*names)
    assert read(table, "kind", classes=names).y.tolist() == [1, -1, 1]


def test_none_is_a_class_like_any_other(read):
    assert read("a,drug\n1,None\n2,Some\n4,?\n", "drug").y.tolist() == [1, -1]


def test_a_number_with_many_leading_zeros_is_not_zero(read):
    assert read("a,price\n0.00000000000000000123,1\n2,3\n").X[0, 0] == 1.23e-18


def test_an_exact_name_wins_and_two_alike_are_refused(read):
    table = "top speed,Top_Speed,a\n1,2,3\n4,5,7\n"
    assert read(table, "Top_Speed").y.tolist() == [2, 5]
    with pytest.raises(ValueError, match="2 columns named 'topspeed' or alike"):
        read(table, "topspeed")


def test_an_ambiguous_comma_is_settled_by_the_option(read):
    table = "a;price\n1,234;1\n2,500;2\n"
    assert [read(table, decimal=mark).X[0, 0] for mark in ",."] == [1.234, 1234]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;price\n1,234;1\n2,500;2\n", "line 2: '1,234' could have a decimal mark"),
        ("a;price\n850;1\n1.200;2\n", "line 3: '1.200' could have a decimal mark"),
        ("a\tprice\n850\t1\n1.200\t2\n", "line 3: '1.200' could have a decimal mark"),
        ("a,price\n32,1,2\n32,3,4\n", "line 1: the header has 2 names"),
        ("0,1,2\n4,5,7\n8,1,2\n", "line 1 could be a header or data"),
        ("a;price\n1,5;1\n2.5;2\n", "line 2: '1,5' has a decimal comma, but '2.5' on line 3"),
        (CLEAN + "1,2\n4,5,6\n", "line 5: '1,2' is not a row of 3 fields"),
        (CLEAN + "1,2,3,4\n", "line 5"),
        (CLEAN + "1,2", "line 5"),
        ("a,price\n1,5,2,5\n3,5,4,5\n", "line 1: the header has 2 names"),
        (CLEAN.replace("6.5", "6.5x"), "line 3: '6.5x' in price is not a number"),
        (CLEAN.replace("2000", "inf"), "line 2: 'inf' in top speed is infinite"),
        (CLEAN + '1,2,"3\n4,5,6\n', "line 5: a quote is never closed"),
        (CLEAN.replace("price", "prize"), "did you mean 'prize'"),
        (CLEAN.replace("mass", "price"), "2 columns named 'price'"),
        ("1,2.5x,3\n4,5,6\n7,8,9\n", "line 1: '2.5x' stands among numbers"),
        ("<!DOCTYPE html><html>Not found</html>", "web page"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        (b"PK\x03\x04 xl/workbook.xml", "is a damaged Excel workbook"),
        (b"\xd0\xcf\x11\xe0 old", "save it as .xlsx"),
        (b"PAR1\x15\x04 cut", "is a damaged Parquet file"),
        ('{"a": 1, "price": 2}\n{"a": 3, "pri', "line 2"),
        ('{"name": "x", "price": 2, "parts": [1, 2]}', "not a table"),
        (bytes(range(256)), "is not text"),
        ("\n\n", "is empty"),
    ],
)
def test_what_is_unclear_is_refused_with_the_file_and_the_cause(read, content, message):
    with pytest.raises(ValueError, match=r"table\.csv") as refusal:
        read(content)
    assert message in str(refusal.value)


def test_a_file_that_unpacks_past_the_limit(tmp_path):
    (tmp_path / "big.gz").write_bytes(gzip.compress(b"1,2\n" * 10_000))
    with pytest.raises(ValueError, match="larger than the limit"):
        _files.read_bytes(tmp_path / "big.gz", limit=1000)
