"""Where `edged eval` keeps features between runs. They describe faces, so they expire."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edged.api import UserError
from edged.config import Config
from edged.gallery import printable
from edged.gallery.ownership import hand_over, private_dir
from edged.gallery.templates import EVAL_FOLDER, expire_eval_templates


@contextmanager
def feature_cache(config: Config) -> Iterator[Path]:
    folder = config.data_dir / EVAL_FOLDER
    try:
        private_dir(folder)
        expire_eval_templates(config.data_dir)
        yield folder
    except OSError as error:
        raise UserError(printable(f"{error.filename or folder}: {error.strerror}. Try --no-cache.")) from None
    finally:
        hand_over(config.data_dir)
