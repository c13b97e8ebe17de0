import gzip
import pickle
import struct
from types import SimpleNamespace
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest

from rfbounds.datasets import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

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


def test_openml_through_a_stand_in(monkeypatch):
    frame = pd.DataFrame(
        {
            "a": [1.0, 2, None],
            "b": pd.Categorical(["0", "1", "0"]),
            "class": pd.Categorical(["no", "yes", "no"]),
        }
    )
    asked = []

    def fetch(**query):
        asked.append(query)
        if query.get("name") == "absent":
            raise URLError("no route")
        return SimpleNamespace(frame=frame, target_names=["class"])

    monkeypatch.setattr("sklearn.datasets.fetch_openml", fetch)
    data = load("openml:61")
    assert (data.X.tolist(), data.y.tolist(), asked[0]["data_id"]) == ([[1, 0], [2, 1]], [1, -1], 61)
    with pytest.raises(ValueError, match="cannot fetch 'absent'"):
        load("openml:absent")


def test_scaling_by_column_survives_a_constant_column(tmp_path):
    np.save(tmp_path / "a.npy", [[1, 10, 5, 1], [2, 30, 5, 2], [6, 20, 5, 6]])
    data = load(tmp_path / "a.npy", -1).standardized("columns", center_labels=True)
    assert data.X.var(axis=0) == pytest.approx([1.5, 1.5, 0])
    assert data.y.tolist() == [-2, -1, 3]
