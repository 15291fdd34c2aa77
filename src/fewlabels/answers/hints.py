from fewlabels.hints.reading import HintCells, with_hints

__all__ = ["HintCells", "with_hints"]
