import gzip
import json
import pickle
import struct
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rfbounds.datasets import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CASES = Path(__file__).parents[1] / "verify" / "cases"
IMAGES, DIGITS = np.arange(24, dtype=np.uint8).reshape(4, 2, 3), np.array([7, 3, 1, 3], dtype=np.uint8)
ROWS = IMAGES.reshape(4, 6).tolist()


def idx(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


@pytest.fixture
def folder(tmp_path):
    for part, pack in (("t10k", bytes), ("train", gzip.compress)):  # both named .gz, but one is unpacked
        (tmp_path / f"{part}-images-idx3-ubyte.gz").write_bytes(pack(idx(IMAGES)))
        (tmp_path / f"{part}-labels-idx1-ubyte.gz").write_bytes(pack(idx(DIGITS)))
    return tmp_path


@pytest.mark.parametrize("part", ["train", "t10k"])
def test_idx_is_known_by_content_and_finds_its_labels(folder, part):
    data = load(folder / f"{part}-images-idx3-ubyte.gz")
    assert (data.X.tolist(), data.y.tolist()) == (ROWS, DIGITS.tolist())


def test_a_folder_with_two_classes(folder):
    (folder / "train-images-idx3-ubyte").write_bytes(idx(IMAGES))
    data = load(folder, classes=(3, 7))
    assert (data.X.tolist(), data.y.tolist()) == ([ROWS[0], ROWS[1], ROWS[3]] * 2, [-1, 1, 1] * 2)
    with pytest.raises(ValueError, match="labels 1, 3, 7"):
        load(folder, classes=(3, 8))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (idx(IMAGES)[:-1], "cut short"),
        (idx(IMAGES)[:6], "cut short"),
        (idx(IMAGES[:3]), "3 images but"),
        (b"<html>", "web page"),
    ],
)
def test_damaged_idx(folder, content, message):
    (folder / "train-images-idx3-ubyte.gz").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        load(folder)


def test_numpy_files(tmp_path):
    np.save(tmp_path / "a.npy", np.column_stack([DIGITS, ROWS]))
    np.savez_compressed(tmp_path / "b.npz", X=IMAGES, y=DIGITS)
    np.savez(tmp_path / "c.npz", pixels=IMAGES, digit=DIGITS)
    for data in (load(tmp_path / "a.npy", 0), load(tmp_path / "b.npz"), load(tmp_path / "c.npz", "digit")):
        assert (data.X.tolist(), data.y.tolist()) == (ROWS, DIGITS.tolist())


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}]], dtype=object))
    (tmp_path / "b.pkl").write_bytes(pickle.dumps(ROWS))
    for name in ("a.npy", "b.pkl"):
        with pytest.raises(ValueError, match="pickles are never loaded"):
            load(tmp_path / name)


def test_libsvm(tmp_path):
    path = tmp_path / "sparse"
    path.write_text("+1 1:0.5 3:2 \r\n\r\n-1 2:-1\r\n", encoding="utf-16")
    data = load(path)
    assert (data.X.tolist(), data.y.tolist()) == ([[0.5, 0, 2], [0, -1, 0]], [1, -1])
    for line, message in (("1 3:1 2:1", "line 3"), ("1 2:x", "line 3"), ("1 999999999:1", "over the limit")):
        path.write_text(f"1 1:1\n1 2:1\n{line}\n1 1:1\n")
        with pytest.raises(ValueError, match=message):
            load(path)


def test_libsvm_files_of_one_set_line_up_when_told_their_width_and_base():
    train, test = (load(CASES / f"{name}.svm", n_features=4, zero_based=True) for name in ("train", "test"))
    assert (train.X.tolist(), test.X.tolist()) == ([[5, 6, 0, 8], [0, 2, 3, 0]], [[0, 6, 7, 0], [0, 2, 3, 0]])
    assert not test.notes
    (note,) = load(CASES / "test.svm").notes
    assert "start at 1 (zero_based)" in note
    assert "width to be 2 (n_features)" in note


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("multilabel", {}, "line 1: multi-label LIBSVM"),
        ("train", {"zero_based": False}, "has the index 0"),
        ("train", {"n_features": 3}, "has 4 features"),
    ],
)
def test_libsvm_that_cannot_be_read_as_asked(name, options, message):
    with pytest.raises(ValueError, match=message):
        load(CASES / f"{name}.svm", **options)


def test_categories_are_kept_on_request_and_the_warning_says_how():
    frame = pd.read_csv(CASES / "categories.csv")
    with pytest.warns(UserWarning, match="of text: colour .*one_hot"):
        assert load(CASES / "categories.csv", "price").columns == ("size",)
    for one_hot in (True, "colour", ["colour"]):
        data = load(CASES / "categories.csv", "price", one_hot=one_hot)
        assert data.columns == ("colour=blue", "colour=green", "colour=red", "size")
        assert data.X.tolist() == pd.get_dummies(frame.colour).assign(size=frame["size"]).values.tolist()


def test_a_folder_of_several_data_sets_is_not_joined(tmp_path):
    for part in ("emnist-digits-train", "emnist-digits-test", "emnist-letters-train"):
        (tmp_path / f"{part}-images-idx3-ubyte").write_bytes(idx(IMAGES))
        (tmp_path / f"{part}-labels-idx1-ubyte").write_bytes(idx(DIGITS))
    with pytest.raises(ValueError, match="several data sets"):
        load(tmp_path)
    assert load(tmp_path / "emnist-letters-train-images-idx3-ubyte").X.tolist() == ROWS


FRAME = pd.DataFrame({"a": [0.1, 1 / 3, 1.23e-18], "b": [7, 8, -9], "price": [2.5, 1e300, 0.3]})
WRITERS = {
    "parquet": lambda path: FRAME.to_parquet(path),
    "parquet with an index": lambda path: FRAME.set_index("a").to_parquet(path),
    "lines": lambda path: path.write_text("\n\n".join(map(json.dumps, FRAME.to_dict("records")))),
    "records": lambda path: path.write_text(json.dumps(FRAME.to_dict("records"), indent=1), "utf-16"),
    "records under a key": lambda path: path.write_text(
        json.dumps({"v": 1, "log": FRAME.to_dict("records")})
    ),
    "columns": lambda path: path.write_text(json.dumps(FRAME.to_dict("list"))),
    "pandas' columns": lambda path: path.write_text(json.dumps(FRAME.to_dict())),
    "pandas' index": lambda path: path.write_text(json.dumps(FRAME.to_dict("index"))),
    "pandas' split": lambda path: path.write_text(json.dumps(FRAME.to_dict("split"))),
    "workbook": lambda path: FRAME.to_excel(path, engine="openpyxl", index=False, startrow=2, startcol=1),
}


@pytest.mark.parametrize("form", WRITERS)
def test_other_tables_are_known_by_content_and_come_back_digit_for_digit(tmp_path, form):
    WRITERS[form](tmp_path / "table")
    data = load(tmp_path / "table", "price")
    assert (data.columns, np.column_stack([data.X, data.y]).tolist()) == (("a", "b"), FRAME.values.tolist())


def test_pandas_default_header_in_a_workbook_is_not_data(tmp_path):
    pd.DataFrame(FRAME.values).to_excel(tmp_path / "t.xlsx", index=False)
    assert load(tmp_path / "t.xlsx", 2).y.tolist() == FRAME.price.tolist()


def test_the_sheet_is_the_one_with_the_column_or_must_be_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["prices"]}).to_excel(book, sheet_name="Notes")
        FRAME.to_excel(book, sheet_name="Old", index=False)
        FRAME.assign(cost=[1, 2, 4]).to_excel(book, sheet_name="New", index=False)
    assert load(tmp_path / "book.xlsx", "cost").notes == ("read the sheet 'New' of 3",)
    assert load(tmp_path / "book.xlsx", "price", sheet="Old").columns == ("a", "b")
    with pytest.raises(ValueError, match="has the sheets Notes, Old, New"):
        load(tmp_path / "book.xlsx", "price")


@pytest.mark.parametrize(("form", "module"), [("parquet", "pyarrow.parquet"), ("workbook", "openpyxl")])
def test_a_missing_extra_gets_its_install_command(tmp_path, monkeypatch, form, module):
    WRITERS[form](tmp_path / "table")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match="pip install pyarrow openpyxl"):
        load(tmp_path / "table", "price")


def test_scaling_by_column_survives_a_constant_column(tmp_path):
    np.save(tmp_path / "a.npy", [[1, 10, 5, 1], [2, 30, 5, 2], [6, 20, 5, 6]])
    data = load(tmp_path / "a.npy", -1).standardized("columns", center_labels=True)
    assert data.X.var(axis=0) == pytest.approx([1.5, 1.5, 0])
    assert data.y.tolist() == [-2, -1, 3]


@pytest.mark.parametrize("sheet", ["data", "unused"])
def test_a_formatted_empty_cell_takes_no_room(tmp_path, sheet):
    book = openpyxl.Workbook()
    book.active.title = "data"
    for row in [("x", "y"), *((i / 2, i * i) for i in range(48))]:
        book.active.append(row)
    book.create_sheet("unused")
    book[sheet]["XFD1048576"].font = openpyxl.styles.Font(bold=True)
    book.save(tmp_path / "table.xlsx")
    assert load(tmp_path / "table.xlsx", target="y").y.tolist() == [i * i for i in range(48)]


def test_a_library_that_is_too_old_is_named(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise ImportError("Pandas requires version '99' or newer of 'pyarrow'")

    WRITERS["parquet"](tmp_path / "table")
    monkeypatch.setattr(pd, "read_parquet", refuse)
    with pytest.raises(ValueError, match=r"needs a newer library \(Pandas requires version '99'.*--upgrade"):
        load(tmp_path / "table", target=0)


def test_a_row_of_formulas_that_were_never_calculated_is_not_dropped(tmp_path):
    book = openpyxl.Workbook()
    for row in [("x", "y"), (1, 2), ("=A2*2", "=B2*2"), (3, 5), (4, 9)]:
        book.active.append(row)
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(ValueError, match="formula"):
        load(tmp_path / "table.xlsx", target="y")
