"""A few dozen of the generated experiments. `make faults` checks a thousand."""

import pytest
from faults.generated import check


@pytest.mark.parametrize("seed", range(48))
def test_a_generated_experiment_reports_nothing_wrong(seed):
    verdicts, faults = check(seed)
    assert not faults and "disagrees" not in verdicts
