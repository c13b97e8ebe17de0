"""The learning problem: one validated, immutable description that theory and simulation share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model import validation as check
from rfbounds.model.activations import Activation, Elementwise, resolve_activation
from rfbounds.model.dataset import Dataset, Finite
from rfbounds.model.laws import LAWS, Gaussian, Law, Sampled
from rfbounds.model.samplers import SAMPLERS
from rfbounds.model.steps import checked_output, checked_schedule, output_weights, step_sizes
from rfbounds.model.validation import Array

SPAN_TARGETS = ("mean", "random", "worst")
TARGETS = (*SPAN_TARGETS, "linear", "labels")
STARTS = ("zero", "min-norm")

_FROM_DATA = cast(Any, None)


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """Regression on the features sigma(Wx/sqrt(d))/sqrt(m), by one pass of SGD over n samples.

    n, m, d: samples, rows of W, input dimension. A Dataset brings its own d.
    activation: relu, cos_sin, tanh, erf, identity, exp, or a function applied to each element.
    data: gaussian, sphere, laplace, student_t, a function (rng, n, d) -> X, or a Dataset, whose rows are
        drawn with replacement.
    spectrum: the d variances of Gaussian data; all 1 by default.
    target: mean, random, worst, linear, labels, or a function from X, shape (n, d), to shape (n,).
        By default a Dataset's labels, or else mean.
    gamma0, zeta: step t is gamma0 * t**-zeta.
    tau: standard deviation of the Gaussian noise added to the target; 0 for labels and 1 otherwise by default.
    init: zero, a vector of length p, or min-norm for the min-norm fit plus N(0, init_noise**2 I).
    output: average (of theta_0..theta_{n-1}), last, tail (the last `tail` fraction of those), or weights.
    sampler: iid for N(0, 1) entries of W; orthogonal, hadamard or sobol; or a function (rng, m, d) -> W.
    batch, epochs, momentum: samples a step, passes over the samples, and heavy-ball momentum. The step
        size and the output then count steps, not samples.
    learner: a function (Phi, Y, theta0) -> theta to use in place of SGD. The shapes are (n, p), (n, k),
        (p, k) and (p, k), with one column for each draw of the labels.
    """

    n: int
    m: int
    d: int = _FROM_DATA
    activation: str | Elementwise = "relu"
    data: str | Dataset | Callable[[np.random.Generator, int, int], Array] = "gaussian"
    spectrum: Array | None = None
    target: str | Callable[[Array], Array] = _FROM_DATA
    gamma0: float = 0.25
    zeta: float = 0.0
    tau: float = _FROM_DATA
    init: str | Array = "zero"
    init_noise: float = 1.0
    output: str | Array = "average"
    tail: float = 0.5
    sampler: str | Callable[[np.random.Generator, int, int], Array] = "iid"
    batch: int = 1
    epochs: int = 1
    momentum: float = 0.0
    learner: Callable[[Array, Array, Array], Array] | None = None
    _sigma: Activation = field(init=False, repr=False)
    _law: Law = field(init=False, repr=False)

    def __post_init__(self) -> None:
        store = self.__dict__.update
        store(n=check.whole("n", self.n), m=check.whole("m", self.m))
        store(_sigma=resolve_activation(self.activation), _law=self._checked_law())
        store(d=self._law.d, spectrum=getattr(self._law, "spectrum", None), target=self._checked_target())
        tau = self.tau if self.tau is not None else float(self.target != "labels")
        store(tau=check.non_negative("tau", tau))
        store(init=self._checked_init(), init_noise=check.non_negative("init_noise", self.init_noise))
        gamma0, zeta = checked_schedule(self.gamma0, self.zeta)
        self._check_algorithm()
        output, tail = checked_output(updates(self), self.output, self.tail)
        store(gamma0=gamma0, zeta=zeta, output=output, tail=tail)
        if not callable(self.sampler):
            check.one_of("sampler", self.sampler, SAMPLERS, "a function (rng, m, d) -> W")

    @property
    def p(self) -> int:
        """The number of feature columns: 2m for cos_sin, else m."""
        return self.m * len(self._sigma.blocks)

    def features(self, X: Array, W: Array) -> Array:
        """Return Phi, shape (rows, p), for X of shape (rows, d) and W of shape (m, d)."""
        X, W = check.finite_array("X", X, 2), checked_weights(self, W)
        if X.shape[1] != self.d:
            raise InputError(f"X has {X.shape[1]} columns but the problem has d = {self.d}; make them equal")
        return features(self, X, W)

    def _check_algorithm(self) -> None:
        batch, epochs = check.whole("batch", self.batch), check.whole("epochs", self.epochs)
        if not 0 <= (momentum := check.real("momentum", self.momentum)) < 1:
            raise InputError(f"momentum must lie in [0, 1), got {momentum}; 0 is plain SGD")
        if self.learner is not None and not callable(self.learner):
            raise InputError(
                f"learner must be a function (Phi, Y, theta0) -> theta, got {check.brief(self.learner)}"
            )
        self.__dict__.update(batch=batch, epochs=epochs, momentum=momentum)

    def _checked_law(self) -> Law:
        if self.spectrum is not None and not (isinstance(self.data, str) and self.data == "gaussian"):
            raise InputError(f"spectrum needs data='gaussian', got data={check.brief(self.data)}")
        if isinstance(self.data, Dataset):
            d = self.data.X.shape[1]
            if self.d not in (None, d):
                raise InputError(f"d = {self.d} but the data set has {d} columns; leave d out")
            return Finite(d, self.data)
        if callable(self.data):
            return Sampled(check.whole("d", self.d), self.data)
        law = LAWS[check.one_of("data", self.data, LAWS, "a Dataset or a function")]
        if self.spectrum is None:
            return law(check.whole("d", self.d))
        spectrum = check.frozen_array("spectrum", self.spectrum, 1)
        if self.d not in (None, len(spectrum)):
            raise InputError(f"spectrum has {len(spectrum)} values but d = {self.d}; give one a coordinate")
        if spectrum.min() < 0 or spectrum.max() == 0:
            raise InputError(f"spectrum must be 0 or more and not all 0, got a minimum of {spectrum.min()}")
        return Gaussian(len(spectrum), spectrum)

    def _checked_target(self) -> str | Callable[[Array], Array]:
        labelled = isinstance(self.data, Dataset) and self.data.y is not None
        if self.target is None:
            return "labels" if labelled else "mean"
        if callable(self.target):
            return self.target
        if check.one_of("target", self.target, TARGETS, "a function") == "labels" and not labelled:
            raise InputError(f"target 'labels' needs a Dataset with y, got data={check.brief(self.data)}")
        return self.target

    def _checked_init(self) -> str | Array:
        if self.init is None:
            return "zero"
        if isinstance(self.init, str):
            return check.one_of("init", self.init, STARTS, "a vector")
        init = check.frozen_array("init", self.init, 1)
        if len(init) != self.p:
            raise InputError(
                f"init has {len(init)} entries but there are p = {self.p} features; give one each"
            )
        return init


def activation_of(problem: Problem) -> Activation:
    return problem._sigma


def law_of(problem: Problem) -> Law:
    return problem._law


def features(problem: Problem, X: Array, W: Array) -> Array:
    """Return Phi for inputs that are known to be valid."""
    scale = problem.d**-0.5
    return problem._sigma.features((X * scale) @ W.T if len(X) < len(W) else X @ (W.T * scale))


def is_plain(problem: Problem) -> bool:
    """Say whether the algorithm is the one that the theory covers: one pass, one sample a step."""
    return (problem.batch, problem.epochs, problem.momentum, problem.learner) == (1, 1, 0, None)


def updates(problem: Problem) -> int:
    return problem.epochs * -(-problem.n // problem.batch)


def schedule(problem: Problem) -> tuple[Array, Array]:
    """Return the T step sizes and the weights of theta_0..theta_T. For plain SGD, T = n."""
    return (
        step_sizes(updates(problem), gamma0=problem.gamma0, zeta=problem.zeta),
        output_weights(updates(problem), problem.output, problem.tail),
    )


def checked_weights(problem: Problem, W: Array) -> Array:
    W = check.finite_array("W", W, 2)
    if W.shape != (problem.m, problem.d):
        raise InputError(f"W must have shape (m, d) = {(problem.m, problem.d)}, got {W.shape}")
    return W


def draw_weights(problem: Problem, rng: np.random.Generator) -> Array:
    """Return W, shape (m, d). It is drawn row by row, so a narrower W is the top of a wider one."""
    if callable(problem.sampler):
        return checked_weights(problem, problem.sampler(rng, problem.m, problem.d))
    return SAMPLERS[problem.sampler](rng, problem.m, problem.d)
