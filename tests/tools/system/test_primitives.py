import os
import time

import pytest

from loom_tools.system.atomic_write import save, save_users_file
from loom_tools.system.locks import is_locked, locked


def test_a_lock_keeps_others_out_until_its_block_ends(tmp_path):
    with locked(tmp_path, folder=True):
        assert is_locked(tmp_path)
        with locked(tmp_path, time.monotonic() + 0.01, folder=True) as second:
            assert not second
    assert not is_locked(tmp_path)


def test_a_save_that_may_not_overwrite_leaves_the_first_file_and_no_draft(tmp_path):
    path = tmp_path / "token"
    save(path, b"first", overwrite=False)
    with pytest.raises(FileExistsError):
        save(path, b"second", overwrite=False)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"first", 0o600)
    assert os.listdir(tmp_path) == ["token"]


def test_a_sole_writer_takes_over_the_draft_that_a_crash_left(tmp_path):
    (tmp_path / ".record.tmp").write_bytes(b"a longer draft")
    save(tmp_path / "record", b"a", b"b", sole_writer=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"record": b"ab"}


def test_a_users_file_keeps_its_link_and_its_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    link.symlink_to(real)
    save_users_file(link, b"old", 0o664)
    save_users_file(link, b"new", 0o600)
    assert link.is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"new", 0o664)
