"""Progress of long work, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from analysis.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shows nothing for work that ends within two seconds."""
    with tqdm(delay=2, mininterval=1, leave=False, bar_format="{desc} {n}/{total} [{elapsed}]") as bar:

        def report(step: str, done: int, total: int) -> None:
            bar.set_description_str(step, refresh=False)
            bar.total = total
            bar.update(done - bar.n)

        yield report
