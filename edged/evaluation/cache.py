"""Where `edged eval` keeps features between runs. They describe faces, so they expire."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edged.api import UserError
from edged.config import Config
from edged.gallery import printable
from edged.gallery.ownership import hand_over, private_dir

KEPT_S = 7 * 24 * 3600


@contextmanager
def feature_cache(config: Config) -> Iterator[Path]:
    folder = config.context().state_dir / "eval"
    try:
        private_dir(folder)
        for file in folder.glob("*/*.npz"):
            if file.stat().st_mtime < time.time() - KEPT_S:
                file.unlink()
        yield folder
    except OSError as error:
        raise UserError(printable(f"{error.filename or folder}: {error.strerror}. Try --no-cache.")) from None
    finally:
        hand_over(config.data_dir)
