"""The quasi-Newton search for a local maximum of the relaxed problem."""

from collections.abc import Callable

from fewlabels.pool import Floats
from fewlabels.strategies.published.discriminative.constraints import Constraints
from fewlabels.strategies.published.discriminative.qp import Curvature, solve_programme

MAX_STEPS = 30
MAX_HALVINGS = 10
SMALLEST_GAIN = 1e-4


def ascend(objective: Callable[[Floats], tuple[float, Floats]], constraints: Constraints) -> Floats:
    """μ, by BFGS on −f. Each step solves a quadratic programme for its direction, and backtracks."""
    mu = constraints.uniform()
    value, gradient = objective(mu)
    curvature = Curvature.identity(mu.size)
    for _ in range(MAX_STEPS):
        direction = solve_programme(curvature, gradient, mu, constraints) - mu
        for halvings in range(MAX_HALVINGS):
            step = direction / 2**halvings
            new_value, new_gradient = objective(mu + step)
            if new_value > value:
                break
        else:
            break
        curvature = curvature.updated(step.ravel(), (gradient - new_gradient).ravel())
        gain = new_value - value
        mu, value, gradient = mu + step, new_value, new_gradient
        if gain < SMALLEST_GAIN:
            break
    # A trace of the last direction orders equal entries for rounding; if no step succeeded, all are equal.
    return mu + 1e-9 * direction
