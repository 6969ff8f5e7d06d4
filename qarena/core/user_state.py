"""What qarena remembers about a user, outside any run: a run's folder may come from somebody else."""

import os
from pathlib import Path

import platformdirs


def state_folder(name: str) -> Path:
    """A folder that only this user can enter, in `$QARENA_STATE` or else where the system keeps such state."""
    folder = Path(os.environ.get("QARENA_STATE") or platformdirs.user_state_dir("qarena"), name)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
