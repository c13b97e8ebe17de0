"""A check, figure or table, with the keys that it inherits from its claim and its study."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Generic, NamedTuple, TypeVar

from verify.claims.places import Place, at
from verify.formulas.formula import Formula
from verify.study.schema import STATEMENTS, Scope, StudySpec
from verify.study.unknowns import shapes_of

OF_A_STATEMENT = ("allowance", "at", "window")
REGIONS = ("sweep", "for_all")  # an inner one replaces an outer one of either kind

Spec_co = TypeVar("Spec_co", bound=Scope, covariant=True)


class Layer(NamedTuple):
    spec: Scope
    place: Place


class Item(Generic[Spec_co]):
    """The layers run from the study inwards. An inner key replaces an outer one, but every `set` applies."""

    def __init__(self, kind: type[Spec_co], layers: Sequence[Layer]) -> None:
        self.layers, self._kind = layers, kind
        self._owners: dict[str, Layer] = {}
        for layer in layers:
            keys = layer.spec.model_fields_set & kind.model_fields.keys()
            if keys & {*STATEMENTS} and self._owners.keys() & {*STATEMENTS} - keys:
                for key in (*STATEMENTS, *OF_A_STATEMENT):  # one of another kind takes nothing from the last
                    self._owners.pop(key, None)
            if keys & {*REGIONS}:
                for key in REGIONS:
                    self._owners.pop(key, None)
            self._owners.pop("title", None)  # a table does not take its claim's
            self._owners |= dict.fromkeys(keys, layer)
        self.spec = kind.model_construct(
            **{key: getattr(owner.spec, key) for key, owner in self._owners.items()}
        )

    def formula(self, text: object, *, is_test: bool = False) -> Formula:
        """Return one of its formulas, which may use its vectors and matrices."""
        study = self.layers[0].spec
        assert isinstance(study, StudySpec)
        return Formula(text, is_test=is_test, shapes=shapes_of(study, getattr(self.spec, "for_all", {})))

    def states(self, key: str) -> bool:
        return key in self._owners

    def place(self, key: str) -> Place:
        """Return where the key was given, or else where it belongs."""
        owner = self._owners.get(key, self.layers[0] if key == "sweep" else self.layers[-1])
        return (*owner.place, key)

    def at(self, key: str) -> AbstractContextManager[None]:
        return at(*self.place(key))
