"""OpenML, on the responses that scikit-learn recorded for its own tests and installs with itself."""

import io
import json
import re
from gzip import decompress
from importlib.resources import files
from urllib.error import URLError

import pytest

from rfbounds import InputError
from rfbounds.datasets import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RECORDED = files("sklearn.datasets") / "tests" / "data" / "openml"
FILES = {
    r"data/features/(\d+)": "api-v1-jdf-{}.json.gz",
    r"data/qualities/(\d+)": "api-v1-jdq-{}.json.gz",
    r"json/data/(\d+)": "api-v1-jd-{}.json.gz",
    r"data_name/(\w+)/": "api-v1-jdl-dn-{}-l-2-s-act-.json.gz",
    r"download/(\d+)": "data-v1-dl-{}.arff.gz",
}


class Response(io.BytesIO):
    def info(self):
        return {"Content-Encoding": "gzip"}


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    monkeypatch.setattr("time.sleep", lambda seconds: None)

    def run(id_, name=None, cut=None, **options):
        def urlopen(request, *args, **keys):
            url = request.get_full_url()
            file = next(
                name.format(found[1]) for pattern, name in FILES.items() if (found := re.search(pattern, url))
            )
            if not (RECORDED / f"id_{id_}" / file).is_file():
                raise URLError("no route")
            content = (RECORDED / f"id_{id_}" / file).read_bytes()
            return Response(content[:cut] if "arff" in file else content)

        monkeypatch.setattr("sklearn.datasets._openml.urlopen", urlopen)
        return load(f"openml:{name or id_}", **options)

    return run


def declared(id_):
    content = (RECORDED / f"id_{id_}" / f"api-v1-jdf-{id_}.json.gz").read_bytes()
    return json.loads(decompress(content))["data_features"]["feature"]


def test_the_other_targets_are_no_inputs(fetch):
    inputs = tuple(each["name"] for each in declared(40589) if each["is_target"] == "false")
    assert fetch(40589, target="happy.pleased").columns == inputs
    with pytest.raises(InputError, match="several targets; name one of amazed"):
        fetch(40589)


def test_a_sparse_set_loads(fetch):
    data = fetch(292)
    assert (data.X.shape, set(data.y)) == ((85, 14), {-1, 1})


def test_declared_types_decide_what_is_a_number(fetch):
    numeric = tuple(each["name"] for each in declared(40945) if each["data_type"] == "numeric")
    assert fetch(40945, missing="mean").columns == numeric
    assert "sex=female" in fetch(40945, missing="mean", one_hot=["sex"]).columns


def test_the_id_and_the_warnings_are_recorded(fetch):
    with pytest.warns(UserWarning, match="Multiple active versions"):
        iris = fetch(61, "iris", classes=["Iris-setosa", "Iris-virginica"])
    assert iris.notes[0] == "fetched OpenML id 61, version 1"
    assert "is inactive" in fetch(40675).notes[1]


@pytest.mark.parametrize("options", [{"cut": 200}, {"cut": 0}, {"name": "absent"}])
def test_a_download_that_fails_gets_one_line(fetch, options):
    with pytest.raises(InputError, match="cannot fetch"):
        fetch(61, **options)
