"""The checks that every built-in strategy passes, to run on a strategy of your own."""

from fewlabels.testing.checks import CHECKS, COPY_CHECKS
from fewlabels.testing.suite import check_strategy, run_check

__all__ = ["CHECKS", "COPY_CHECKS", "check_strategy", "run_check"]
