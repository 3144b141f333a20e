"""The one open library that the package's calls use."""

import atexit
import fcntl
import os
import shutil
import tempfile
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ._native import Error, Library, attach_drop_in

PathLike = str | os.PathLike[str]

NO_MATH = -1  # For the drop-in: what AUTOTUNE_MATH says.


@dataclass(frozen=True)
class Options:
    databases: tuple[str, ...] | None = None
    never_compile: bool = False
    max_sms: int = 0

    def open(self, record: str | None = None) -> Library:
        databases = None if self.databases is None else ":".join(self.databases)
        return Library(databases, self.never_compile, self.max_sms, record)

    def before_tuning(self) -> "Options":
        """Without the first database if it does not exist yet, since tuning will make it."""
        if self.databases and not os.path.exists(self.databases[0]):
            return replace(self, databases=self.databases[1:])
        return self


options = Options()
manifests: dict[str, str] = {}  # Of the kernels that have been loaded, by name.
_lock = threading.Lock()
_current: Library | None = None
_kept: list[Library] = []  # Closing one would unload kernels that queued calls and captured graphs still use.
_drop_in_math: int | None = None  # None while this package does not use the drop-in.
serving: tuple[int, Library | None] = 0, None  # How often the drop-in's library has changed, and that library.


def configure(
    databases: PathLike | Sequence[PathLike] | None = None, *, never_compile: bool = False, max_sms: int = 0
) -> None:
    """Sets the options of later calls, and has the databases read again at the next one.

    `databases` are those to use before the shipped ones; None means those in AUTOTUNE_DB, or else the user's own.
    `never_compile` confines calls to the kernels in packs and in the disk cache. With `max_sms`, plans are made for
    that many SMs.
    """
    global options
    if isinstance(databases, str | os.PathLike):
        databases = [each for each in os.fspath(databases).split(":") if each]
    paths = None if databases is None else tuple(map(os.path.abspath, databases))
    if any(":" in path for path in paths or ()):
        raise ValueError(f"a database's path cannot have a colon, which separates them: {paths}")
    options = Options(paths, never_compile, max_sms)
    forget()


def forget() -> None:
    global _current
    with _lock:
        _current = None
    if _drop_in_math is not None:
        use_drop_in(_drop_in_math)


def use_drop_in(math: int | None) -> None:
    """Has the drop-in serve cuBLAS calls with the configured options, or with None forward them all."""
    global _drop_in_math
    _drop_in_math = math
    if math is None:
        return _attach(None, NO_MATH)
    usable = options.before_tuning()
    try:
        library = current() if usable == options else usable.open()
    except Error as error:
        warnings.warn(f"{error}; going on with the shipped databases alone", stacklevel=3)
        library = replace(options, databases=()).open()
    if library is not _current:
        _kept.append(library)
    _attach(library, math)


def _attach(library: Library | None, math: int) -> None:
    global serving
    attach_drop_in(library, math)
    serving = serving[0] + 1, library


def current() -> Library:
    global _current
    if (library := _current) is not None:
        return library
    with _lock:
        if _current is None:
            _current = options.open()
            _kept.append(_current)
        return _current


@contextmanager
def recording() -> Iterator[Path]:
    """Within this context, untuned calls are recorded in the workload file that it yields."""
    global _current
    # If this process is killed, the next run of the tuner removes the folder, which it knows by its name and free lock.
    folder = tempfile.mkdtemp(prefix=".autotune-", suffix=".tmp")
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)
    workload = Path(folder) / "calls.csv"
    with _lock:
        _current = options.before_tuning().open(str(workload))
        if _drop_in_math is not None:
            _attach(_current, _drop_in_math)
        atexit.register(_end_recording, [_current], folder, os.getpid())
    try:
        yield workload
    finally:
        forget()


def _end_recording(held: list[Library], folder: str, process: int) -> None:
    if os.getpid() == process:
        held.clear()  # Closing it writes its last counts.
        shutil.rmtree(folder, ignore_errors=True)
