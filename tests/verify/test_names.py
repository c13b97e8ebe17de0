"""The vocabulary of the code: one meaning for each class, and one sentence for each reason."""

import ast
import re
from collections import Counter
from pathlib import Path

from verify.report.words.sentences import SENTENCES

SOURCES = {path: path.read_text("utf-8") for path in (Path(__file__).parents[2] / "verify").rglob("*.py")}


def test_no_class_is_defined_twice():
    nodes = (node for text in SOURCES.values() for node in ast.walk(ast.parse(text)))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_reason_has_a_sentence_and_every_sentence_a_reason():
    rules = re.sub(r'\n +"[\w.]+": ', "", " ".join(SOURCES.values()))  # without the keys of the sentences
    given = set(re.findall(r'\b(?:because|holds|violated|inconclusive|in_doubt)\(\s*"([\w.]+)"', rules))
    assert given <= SENTENCES.keys()
    assert [code for code in SENTENCES if f'"{code}"' not in rules] == []
