"""Transductive and discriminative experimental design (Yu, Bi and Tresp 2006; Zhang and Yeung 2011)."""

from fewlabels.strategies.published.ded.strategy import DED, TED

__all__ = ["DED", "TED"]
