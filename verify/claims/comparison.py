"""The talk's table of related work, with what this study reproduces of each."""

from collections.abc import Iterator

from verify.checks.base import Claim, Table
from verify.claims.presets import Preset

RANDOM_FEATURES, SOURCES = ["prediction.random-features"], ["prediction.variance-sources"]
SQUARE_LOSS = "The Gaussian-equivalent risk for the square loss"

# The first two columns restate the talk's table.
ROWS: list[list[str | list[str]]] = [
    [
        "Hastie et al., 2019",
        "Gaussian; closed form",
        "Ridge and min-norm on isotropic inputs",
        ["prediction.linear"],
        "Correlated inputs and misspecified models",
    ],
    [
        "Ba et al., 2020",
        "Gaussian; gradient descent",
        "The path of gradient descent, and the risk at its end",
        ["prediction.gradient"],
        "Training of the first layer",
    ],
    [
        "Mei and Montanari, 2019",
        "On the sphere; closed form",
        "Ridge and min-norm risk, on Gaussian inputs",
        RANDOM_FEATURES,
        "The training error",
    ],
    ["d'Ascoli et al., 2020", "Gaussian; closed form", "The variance by source", SOURCES, "Ensembles"],
    ["Gerace et al., 2020", "Gaussian; closed form", SQUARE_LOSS, RANDOM_FEATURES, "Other losses"],
    [
        "Adlam and Pennington, 2020",
        "Gaussian; closed form",
        "All seven terms of the variance",
        SOURCES,
        "Their own closed forms; ours are derived anew",
    ],
    ["Dhifallah and Lu, 2020", "Gaussian; closed form", SQUARE_LOSS, RANDOM_FEATURES, "Other losses"],
    ["Hu and Lu, 2020", "Gaussian; closed form", SQUARE_LOSS, RANDOM_FEATURES, "Other losses and penalties"],
    [
        "Liao et al., 2020",
        "General; closed form",
        "The test error on MNIST, averaged over W",
        ["prediction.mnist"],
        "Their own test-error formula; ours is derived anew",
    ],
    [
        "Lin and Dobriban, 2021",
        "Isotropic features; closed form",
        "All seven terms of the variance",
        SOURCES,
        "Orthogonal W, and the shape of each term",
    ],
    [
        "Li et al., 2021",
        "Polynomial decay; closed form",
        "The risk under a power-law spectrum",
        ["prediction.spectrum"],
        "Their bounds",
    ],
    [
        "Liu, Suykens and Cevher (the talk)",
        "Sub-exponential; SGD",
        "The bounds in n, γ₀ and τ, the shapes, and the MNIST figure",
        [
            "bias.rate",
            "variance.under",
            "variance.over",
            "bias.step-size",
            "variance.noise",
            "shape.bias-decreasing",
            "shape.variance-unimodal",
            "mnist.min-norm-peak",
            "mnist.sgd-peak",
        ],
        "The cases marked violated, and the proofs",
    ],
]


def claims(preset: Preset) -> Iterator[Claim]:
    columns = ("Work", "Data and solution", "Checked", "Verdicts", "Not reproduced")
    yield Claim(
        id="prediction.comparison",
        title="The talk's comparison with other works",
        note="The works are named as the talk names them. Formulas were checked against simulation, not against "
        "the papers' own text or figures.",
        tables=(Table(title="", columns=columns, rows=lambda data: ROWS),),
    )
