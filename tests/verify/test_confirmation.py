from itertools import count

from verify import check_rate


def test_a_violation_that_fresh_draws_do_not_repeat_is_not_reported():
    calls = count()
    result = check_rate([1, 2, 4, 8], lambda n, rng: n if next(calls) < 16 else 1, trials=4)
    assert result.verdict == "inconclusive"
    assert result.reason.startswith("A violation was not confirmed")


def test_fresh_draws_are_other_draws():
    seen = []
    check_rate([1, 2, 4, 8], lambda n, rng: seen.append(rng.random()) or n, trials=4)
    assert len(set(seen[:16])) == len(set(seen[16:])) == 4
    assert not set(seen[:16]) & set(seen[16:])
