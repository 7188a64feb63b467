import numpy as np
import pytest

from postmortem import analysis


@pytest.mark.parametrize(
    ("records", "loss_a", "loss_b"), [(100, 0.001, 0.001), (500, 0.1, 0.1), (10_000, 0.02, 0.021)]
)
def test_equal_counts_hide_as_much_as_a_walk_over_the_records_says(records, loss_a, loss_b):
    """Each record moves the difference between the two counts by one either way, or not at all."""
    down, up = loss_a * (1 - loss_b), loss_b * (1 - loss_a)
    chances = np.ones(1)
    for _ in range(records):
        chances = np.convolve(chances, [down, 1 - down - up, up])
    equal_yet_different = chances[records] - (1 - down - up) ** records
    hidden = analysis.unnoticed_by_counts(records, loss_a, loss_b)
    assert hidden == pytest.approx(equal_yet_different)


def test_stores_that_lose_nothing_hide_nothing():
    assert analysis.unnoticed_by_counts(100, 0, 0) == 0
