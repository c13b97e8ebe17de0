"""Linear regression or classification with a given spectrum, by SGD, gradient descent, ridge or the min-norm fit."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from rfbounds.empirics.learners import gradient_steps, logistic_fit
from rfbounds.empirics.least_squares import ridge_theta
from rfbounds.empirics.linear import CHUNK_ENTRIES, DATA, FEATURES, LinearDraw, LinearModel
from rfbounds.empirics.noise import NOISE_DRAWS
from rfbounds.empirics.sgd import SGD, DivergenceError
from rfbounds.errors import InputError
from rfbounds.model import validation as check
from rfbounds.model.validation import Array
from rfbounds.theory.ridge import fixed_features_risk
from verify.formulas.formula import Formula
from verify.models.builtin._costs import forecast
from verify.models.model import Kind, Model, Output, Points, Quantity, Resolved, output, require
from verify.running.cells import EachTrial, Experiment, Query, Setting
from verify.running.columns import Cost, Diverged, Values

SETTINGS = {
    **dict.fromkeys(("n", "d", "m", "steps", "batch", "skip"), Kind.SIZE),
    **dict.fromkeys(("spectrum", "target"), Kind.VECTOR),
    **dict.fromkeys(("tau", "lam"), Kind.NUMBER),
    **dict.fromkeys(("data", "features", "learner", "loss", "output", "single_run"), Kind.CHOICE),
    "step": Kind.SCHEDULE,
}
DEFAULTS = {"tau": 1.0, "lam": 0.0, "batch": 1, "skip": 0, "data": "gaussian", "features": "all"}
DEFAULTS |= {"learner": "sgd", "loss": "square", "output": "average"}
CHOICES = {
    "data": DATA,
    "features": FEATURES,
    "learner": ("sgd", "gd", "ridge", "min-norm"),
    "loss": ("square", "logistic"),
    "output": ("average", "last"),
}
NEEDED = {"sgd": ("step",), "gd": ("step", "steps"), "ridge": (), "min-norm": ()}
QUANTITIES = ("excess", "risk", "approximation", "bias", "variance", "untrained")
MAX_STEPS = 10**7


def _resolve(values: Mapping[str, Any]) -> Resolved:
    for name, choices in CHOICES.items():
        check.one_of(name, values[name], choices)
    learner, has_features = values["learner"], values["features"] != "all"
    require(values, "n", "d", *NEEDED[learner], *(["m"] if has_features else []))
    for name in ("n", "d", "m", "steps", "batch"):
        check.whole(name, values.get(name, 1))
    for name in ("tau", "lam", "skip"):
        check.non_negative(name, values[name])
    _refuse_unused(values)
    d = values["d"]
    vectors = {"spectrum": values.get("spectrum", (1.0,) * d), "target": values.get("target", (d**-0.5,) * d)}
    for name, vector in vectors.items():
        if len(check.finite_array(name, vector, 1)) != d:
            raise InputError(f"{name} must have d = {d} entries, got {len(vector)}")
    if min(vectors["spectrum"]) < 0 or not any(vectors["spectrum"]):
        raise InputError("spectrum holds variances, so none may be negative and not all 0")
    if "m" in values and (not has_features or (values["features"] == "leading" and values["m"] > d)):
        raise InputError('m needs features = "sketched" or "sampled", or "leading" with m at most d')
    if (
        values["loss"] == "logistic"
        and learner in ("ridge", "min-norm")
        and (learner != "ridge" or not values["lam"])
    ):
        raise InputError('loss = "logistic" may have no least value; use learner = "ridge" with lam above 0')
    setting = Setting(values, **vectors)
    if NEEDED[learner]:
        _schedule(setting)
    return setting, {**vectors, "trace": float(sum(vectors["spectrum"]))}


def _refuse_unused(values: Mapping[str, Any]) -> None:
    """A setting that would be ignored must keep its default."""
    learner, is_stepped = values["learner"], bool(NEEDED[values["learner"]])
    is_used = {
        "step": is_stepped,
        "steps": learner == "gd",
        "batch": learner == "sgd",
        "output": is_stepped,
        "skip": is_stepped and values["output"] == "average",
        "lam": learner != "min-norm",
        "tau": values["loss"] == "square",
    }
    for name in (
        name for name, used in is_used.items() if not used and values.get(name) != DEFAULTS.get(name)
    ):
        with_what = ", ".join(f'{key} = "{values[key]}"' for key in ("learner", "output", "loss"))
        raise InputError(f"{name} has no effect with {with_what}; leave it out, or change those")
    if values["batch"] > values["n"]:
        raise InputError(f"batch must be at most n = {values['n']}, got {values['batch']}")
    if values.get("single_run", False) not in (False, True):
        raise InputError(f"single_run must be true or false, got {check.brief(values['single_run'])}")


def _updates(setting: Setting) -> int:
    return setting["steps"] if setting["learner"] == "gd" else setting["n"] // setting["batch"]


def _schedule(setting: Setting) -> tuple[Array, Array]:
    """The steps for t = 1..T, and the weights of theta_0..theta_T in the output."""
    count, skip = _updates(setting), setting["skip"]
    if not skip < count <= MAX_STEPS:
        raise InputError(
            f"skip must be under the number of steps, and that at most {MAX_STEPS:,}; got {count:,} steps"
        )
    steps = np.broadcast_to(Formula(setting["step"]).at_means({"t": np.arange(1, count + 1)[:, None]}), count)
    if not (np.isfinite(steps) & (steps >= 0)).all():
        raise InputError(
            f"step must be a number, 0 or more, at every t from 1 to {count}; got {setting['step']}"
        )
    weights = np.zeros(count + 1)
    weights[slice(count, None) if setting["output"] == "last" else slice(skip, count)] = 1
    return steps, weights / weights.sum()


def _fit(draw: LinearDraw, setting: Setting, noise_draws: int) -> Array:
    learner, lam, batch, is_logistic = (
        setting["learner"],
        setting["lam"],
        setting["batch"],
        draw.model.is_logistic,
    )
    chunks = draw.samples(setting["n"], noise_draws, batch)
    if learner == "sgd" and batch == 1 and not lam and not is_logistic:
        run = SGD(np.zeros((draw.p, 1 + noise_draws)), *_schedule(setting))
        for chunk in chunks:
            run.feed(*chunk)
        return run.output
    if learner == "sgd":
        return gradient_steps(_batches(chunks, batch), *_schedule(setting), lam=lam, is_logistic=is_logistic)
    Phi, Y = map(np.vstack, zip(*chunks, strict=True))
    if learner == "gd":
        return gradient_steps(repeat((Phi, Y)), *_schedule(setting), lam=lam, is_logistic=is_logistic)
    if is_logistic:
        return logistic_fit(Phi, Y[:, 0], lam)[:, None]
    return ridge_theta(Phi, Y, lam if learner == "ridge" else 0.0)


def _batches(chunks: Iterator[tuple[Array, Array]], size: int) -> Iterator[tuple[Array, Array]]:
    return ((Phi[i : i + size], Y[i : i + size]) for Phi, Y in chunks for i in range(0, len(Phi), size))


def _run(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    ((setting, names),) = queries
    vectors: dict[str, Any] = {name: np.array(setting[name], float) for name in ("spectrum", "target")}
    model = LinearModel(
        **vectors, **setting.only("tau", "data", "features", "m"), is_logistic=setting["loss"] == "logistic"
    )
    draw, is_single = LinearDraw(model, seed, trial), bool(setting.get("single_run"))
    try:
        fitted = draw.in_coordinates(_fit(draw, setting, 1 if is_single else NOISE_DRAWS))
    except DivergenceError as error:
        return [dict.fromkeys(names, Diverged("step", float(error.safe_gamma0)))]
    if model.is_logistic:
        risk = draw.logistic_risk(fitted[:, 0])
        return [{"risk": risk, "excess": risk, "untrained": draw.logistic_risk(0 * fitted[:, 0])}]
    clean, noisy, target = fitted[:, :1], fitted[:, 1:], model.target[:, None]
    approximation, variance = draw.approximation(), draw.mean_square(noisy - clean)
    # Every learner is linear in the labels, so the cross term of bias and noise is 0 on average.
    risk = draw.mean_square(noisy - target) if is_single else draw.mean_square(clean - target) + variance
    risks = {"excess": risk, "bias": draw.mean_square(clean - target), "untrained": draw.mean_square(target)}
    beyond = {name: max(value - approximation, 0.0) for name, value in risks.items()}
    return [{**beyond, "risk": risk, "approximation": approximation, "variance": variance}]


def _cost(queries: Sequence[Query]) -> Cost:
    setting = queries[0].setting
    n, d, learner = setting["n"], setting["d"], setting["learner"]
    p, is_logistic = setting.get("m", d), setting["loss"] == "logistic"
    drawn = (
        p if setting["data"] == "gaussian" and setting["features"] != "leading" else d
    )  # coordinates of a sample
    is_blocked = learner == "sgd" and setting["batch"] == 1 and not setting["lam"] and not is_logistic
    passes = {"sgd": 3, "gd": setting.get("steps", 0)}.get(learner, min(n, p) / 12 * (1 + 10 * is_logistic))
    return forecast(
        flops=40 * n * p * passes
        + ("m" in setting) * (setting["features"] != "leading") * (2 * n * drawn + 40 * p * d) * p,
        elements=(n * (drawn + NOISE_DRAWS) + 20 * d) * (1 + (setting["data"] == "fourier")),
        calls=300 + (_updates(setting) * (1 if is_blocked else 10) if NEEDED[learner] else 0),
        floats=4
        * (CHUNK_ENTRIES + setting["batch"] * d + ("m" in setting) * d * p + (learner != "sgd") * n * p + n),
    )


def _predict(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    setting = queries[0].setting
    spectrum, target, noise = np.array(setting["spectrum"]), np.array(setting["target"]), setting["tau"] ** 2
    test_error = fixed_features_risk(
        spectrum, spectrum * target**2, n=setting["n"], residual=noise, lam=setting["lam"]
    )
    return [dict.fromkeys(("excess", "risk"), test_error - noise)]


LINEAR = Experiment("linear", EachTrial(_run), _cost)
RIDGE_CURVE = Experiment(
    "ridge prediction", EachTrial(_predict), lambda queries: forecast(calls=100), exact=True
)


def _reference(name: str, points: Points) -> Output | None:
    """The risk is known for ridge regression on all the features."""
    is_known = all(
        (each.setting["learner"], each.setting["features"], each.setting["loss"])
        == ("ridge", "all", "square")
        and each.setting["lam"]
        for each in points
    )
    return output(RIDGE_CURVE, name, points) if is_known and name in ("excess", "risk") else None


def _source(name: str, points: Points) -> Output:
    setting = points[0].setting
    known = ("risk", "excess", "untrained") if setting["features"] == "all" else ("risk", "untrained")
    if setting["loss"] == "logistic" and name not in known:
        raise InputError(
            f"{name} is not defined here; on these features the logistic loss has {', '.join(known)}"
        )
    return output(LINEAR, name, points)


def _quantity(name: str) -> Quantity:
    untrained = "untrained" if name in ("excess", "bias") else ""
    return Quantity(
        partial(_source, name),
        partial(_reference, name),
        untrained=untrained,
        starts_at_zero=name == "variance",
    )


MODEL = Model(
    settings=SETTINGS,
    resolve=_resolve,
    defaults=DEFAULTS,
    quantities={name: _quantity(name) for name in QUANTITIES},
    single_run={"single_run": True},
    is_continuous=True,
    horizon=10**8,
)
