"""Makes ordinary Python behave inside the sandbox: repeatably, and without the calls that it lacks."""

import contextlib
import ctypes
import multiprocessing
import os
import random
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

SEMAPHORE_SIZE = 64
_semaphores: list[object] = []
fixed_source = random.Random(0)  # Stands in for the system's, wherever a seed is left out.


def fix_randomness() -> None:
    """Seed every generator, so that work with no seed of its own gets the same marks every time."""
    fixed_source.seed(0)
    seed = random.Random.seed

    def seed_repeatably(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, fixed_source.getrandbits(64) if a is None else a, version)

    random.Random.seed = seed_repeatably  # type: ignore[method-assign]
    random.seed = random._inst.seed
    random.seed(0)
    with contextlib.suppress(ImportError):
        import numpy.random

        numpy.random.bit_generator.randbits = fixed_source.getrandbits  # type: ignore[attr-defined]
        numpy.random.seed(0)


def random_state() -> tuple[object, ...]:
    """Changes whenever code draws from a generator that it did not make with a seed."""
    numpy = sys.modules.get("numpy")
    state = numpy.random.get_state(legacy=False)["state"] if numpy else {}
    return hash(fixed_source.getstate()), hash(random.getstate()), state.get("pos"), bytes(state.get("key", b""))


def forgive_metadata(scratch: Path) -> None:
    """Ignore refused changes of mode and times in the scratch folder, which copying a file would otherwise fail on."""

    def forgiving(change: Callable[..., None]) -> Callable[..., None]:
        @wraps(change)
        def attempt(path: Any, *args: Any, **kwargs: Any) -> None:
            if isinstance(path, int) or not Path(os.fsdecode(path)).resolve(True).is_relative_to(scratch):
                change(path, *args, **kwargs)

        return attempt

    os.chmod, os.utime = forgiving(os.chmod), forgiving(os.utime)


def keep_semaphores_private() -> None:
    """`multiprocessing` keeps its locks in /dev/shm, which the whole machine shares. Use the scratch folder."""
    import _multiprocessing
    from multiprocessing import heap

    real = _multiprocessing.SemLock

    class PrivateSemLock:
        SEM_VALUE_MAX = real.SEM_VALUE_MAX

        def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
            _semaphores.append(memory := heap.BufferWrapper(SEMAPHORE_SIZE))
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory.create_memoryview()))
            ctypes.CDLL(None).sem_init(ctypes.c_void_p(address), 1, value)
            return real._rebuild(address, kind, maxvalue, None)

    _multiprocessing.SemLock = PrivateSemLock
    heap.Arena._dir_candidates = []  # type: ignore[attr-defined]
    default: Any = multiprocessing.context._default_context
    default._default_context = multiprocessing.get_context("fork")


def import_from(folders: list[str]) -> None:
    """Add folders as if they were on PYTHONPATH, for this Python and any that it starts."""
    sys.path[:0] = folders
    os.environ["PYTHONPATH"] = os.pathsep.join(folders)


def import_from_here() -> None:
    """As in Jupyter, modules beside the notebook come after the standard library and before other packages."""
    packages = (at for at, path in enumerate(sys.path) if path.endswith(("site-packages", "dist-packages")))
    sys.path.insert(next(packages, 0), "")
