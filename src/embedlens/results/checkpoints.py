"""Finished stages of a long run, kept on disk so that the run can resume after them."""

import hashlib
import json
import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from embedlens import __version__
from embedlens.reference import OUTCOME_CLASSES
from embedlens.results.codec import Decoder, Encoder
from embedlens.results.storage import DAMAGE, STORED_CLASSES

LONG_RUN = 10.0  # seconds; a run that ends sooner is quicker to repeat than to keep

_CLASSES = (*STORED_CLASSES, *OUTCOME_CLASSES)
_OWN_FILE = re.compile(r"stage-[0-9a-f]{32}\.(npz|part)")


def digest(*parts: Any) -> str:
    """A key that changes with anything in `parts`: JSON values, arrays, tables or dataclasses of them."""
    encoder = Encoder()
    hashed = hashlib.sha256(json.dumps(encoder.encode([__version__, *parts])).encode())
    for array in encoder.arrays.values():
        hashed.update(str(array.shape).encode())
        hashed.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return hashed.hexdigest()[:32]


class Checkpoints:
    """Values by key, in a folder. With no folder nothing is kept.

    Nothing is written until the run has lasted `after` seconds.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None, after: float = 0.0) -> None:
        self.folder = None if folder is None else Path(folder).expanduser()
        self.n_resumed = 0
        self._due = time.monotonic() + after
        self._unwritten: dict[str, Any] = {}
        self._lock = threading.Lock()

    def has(self, key: str | None) -> bool:
        return self.folder is not None and key is not None and self._path(key).is_file()

    def get(self, key: str | None) -> Any:
        """None for a stage that was not kept or cannot be read."""
        if self.folder is None or key is None:
            return None
        try:
            with self._path(key).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                value = Decoder(arrays, _CLASSES).decode(json.loads(arrays["json"].tobytes()))
        except (OSError, *DAMAGE):
            return None
        self.n_resumed += 1
        return value

    def put(self, key: str | None, value: Any) -> None:
        if self.folder is None or key is None:
            return
        with self._lock:
            self._unwritten[key] = value
            while self._unwritten and time.monotonic() >= self._due:
                self._write(*self._unwritten.popitem())

    def files(self) -> list[Path]:
        if self.folder is None or not self.folder.is_dir():
            return []
        return [path for path in self.folder.iterdir() if _OWN_FILE.fullmatch(path.name)]

    def clear(self) -> None:
        """Delete the stages, and the folder if that empties it."""
        for path in self.files():
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()

    def _path(self, key: str) -> Path:
        assert self.folder is not None
        return self.folder / f"stage-{key}.npz"

    def _write(self, key: str, value: Any) -> None:
        encoder, part = Encoder(), self._path(key).with_suffix(".part")
        text = np.frombuffer(json.dumps(encoder.encode(value, "value")).encode(), np.uint8)
        try:
            part.parent.mkdir(parents=True, exist_ok=True)
            with part.open("wb") as file:
                np.savez(file, allow_pickle=False, json=text, **encoder.arrays)
            part.replace(self._path(key))
        except OSError:  # the results may still fit where a stage does not
            with suppress(OSError):
                part.unlink()
