"""What users are told about a run's file that cannot be read."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rdsb.errors import InputError

RESTORE = "Restore it from a copy, or delete the run folder to train again."


@contextmanager
def reading(path: Path, fix: str = RESTORE) -> Iterator[None]:
    """Turn any failure to make sense of `path` into an error that names it and the fix."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. {fix}") from error
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its owner.") from error
    except (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error}). {fix}") from error
