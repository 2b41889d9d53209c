"""The kernels' cache, where it cannot be written or has been damaged."""

import errno
import importlib
import sys
import tempfile

import pytest
from numba.core import caching

from grouser.support import kernel_cache


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Gives a kernel that adds `step`, from one file, as a new process would find it."""
    monkeypatch.setattr(caching.config, "CACHE_DIR", "")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)

    def load(step):
        source = f"from grouser.support.jit import kernel\n@kernel\ndef add(x):\n    return x + {step}\n"
        (tmp_path / "adding.py").write_text(source)
        for cached in (kernel_cache._stamp, kernel_cache._read):
            cached.cache_clear()
        sys.modules.pop("adding", None)
        importlib.invalidate_caches()
        return importlib.import_module("adding").add

    return load


def test_a_full_disk_neither_fails_a_call_nor_brings_back_the_older_code(load, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert load(1)(0) == 1
    with monkeypatch.context() as full:
        full.setattr(kernel_cache._CacheFile, "_save_data", refuse)
        assert load(2)(0) == 2
    assert load(2)(0) == 2


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_cache_that_is_cut_short_is_made_again(load, tmp_path, pattern):
    load(1)(0)
    (file,) = (tmp_path / "__pycache__").glob(pattern)
    file.write_bytes(file.read_bytes()[:40])
    assert load(1)(0) == 1
    assert ((again := load(1))(0), len(again.stats.cache_hits)) == (1, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is set as on Linux")
def test_with_no_folder_of_its_own_and_no_home_it_uses_a_private_temporary_one(load, tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()  # a file in the way stops root too
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    load(1)(0)
    assert ((again := load(1))(0), len(again.stats.cache_hits)) == (1, 1)

    (folder,) = tmp_path.glob("grouser-kernels-*")
    folder.chmod(0o777)
    assert ((again := load(1))(0), len(again.stats.cache_hits)) == (1, 0)
