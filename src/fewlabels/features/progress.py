"""The progress bar of a slow step, such as embedding."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial


@contextmanager
def embedding_bar(
    total: int, done: int = 0, *, hidden: bool = False, title: str = "Embedding"
) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances it by some rows. Only a terminal or notebook shows it."""
    if hidden:
        yield lambda rows: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    shown = console.is_terminal or console.is_jupyter
    with Progress(console=console, transient=True, disable=not shown) as bar:
        yield partial(bar.advance, bar.add_task(title, total=total, completed=done))
