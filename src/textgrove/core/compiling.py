"""Say why the first run is slow."""

from functools import cache

from numba.core import event

from textgrove.progress import notice


class _FirstCompilation(event.Listener):
    told = False

    def on_start(self, started: event.Event) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__.startswith("textgrove."):
            self.told = True
            notice("Compiling kernels for this machine. This takes some seconds, on the first run only.")

    def on_end(self, ended: event.Event) -> None:
        pass


@cache
def announce_compilation() -> None:
    """From now on, give one notice if a kernel has to be compiled rather than loaded from its cache."""
    event.register("numba:compile", _FirstCompilation())
