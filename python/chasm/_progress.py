"""A progress bar for a terminal or a notebook, for work that takes more than a second."""

import html
import multiprocessing
import shutil
import sys
import threading
import time
from typing import Any


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


def is_watched() -> bool:
    """Workers would write over each other."""
    return (
        threading.current_thread() is threading.main_thread()
        and multiprocessing.parent_process() is None
        and (in_notebook() or (sys.stderr is not None and sys.stderr.isatty()))
    )


class Progress:
    def __init__(self, wanted: bool | None) -> None:
        self._wanted = wanted
        self._due = time.monotonic() + (0 if wanted else 1)
        self._shown = False
        self._display: Any = None

    def show(self, title: str, share: float | None) -> None:
        if self._wanted is False or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.1
        if not self._wanted and not is_watched():
            self._wanted = False
        elif in_notebook():
            value = "" if share is None else f' value="{share:.3f}"'
            self._write(title, f"<progress{value}></progress> {html.escape(title)}")
        else:
            bar = "" if share is None else f"[{'#' * int(20 * share):<20}] {share:4.0%} "
            self._write((bar + title)[: shutil.get_terminal_size().columns - 1], "")

    def close(self) -> None:
        if self._shown:
            self._write("", "")

    def _write(self, text: str, markup: str) -> None:
        self._shown = True
        forms = {"text/plain": text, "text/html": markup}
        if not in_notebook():
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
        elif self._display:
            self._display.update(forms, raw=True)
        else:
            self._display = sys.modules["IPython"].display.display(forms, raw=True, display_id=True)
