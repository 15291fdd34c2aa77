"""Ways to see a row, learnt from the unlabelled pool. Each can place any row, in the pool or not."""

from fewlabels.learning.views.views import ViewMatrices, Views

__all__ = ["ViewMatrices", "Views"]
