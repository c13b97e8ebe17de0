import numpy as np
import pytest

from rfbounds.datasets import mnist
from rfbounds.empirics.demos import Demo, digits_task, synthetic_task


@pytest.mark.parametrize("m", [20, 150])
def test_the_protocol_equals_a_plain_loop_and_least_squares(m):
    rng = np.random.default_rng(0)
    demo = Demo(synthetic_task(rng), m, rng)
    start = rng.standard_normal((2 * m, 1))
    theta, iterates = start[:, 0], []
    for _ in range(3):
        for t, (phi, (y,)) in enumerate(zip(demo.train, demo.y_train, strict=True), start=1):
            theta = theta + 0.1 * t**-0.5 * (y - phi @ theta) * phi
            iterates.append(theta)
    assert demo.sgd(start, 0.1, 0.5, 3)[:, 0] == pytest.approx(np.mean(iterates, axis=0))
    assert demo.min_norm == pytest.approx(np.linalg.lstsq(demo.train, demo.y_train)[0], rel=1e-3, abs=1e-3)


def test_the_digits_come_in_blocks_and_each_image_is_standardised():
    task = digits_task(mnist())
    assert task.y.tolist() == [1] * 300 + [-1] * 300 + [1] * 200 + [-1] * 200
    assert task.X.std(axis=1, ddof=1) == pytest.approx(1)
