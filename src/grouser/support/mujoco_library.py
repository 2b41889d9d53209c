"""MuJoCo, imported for the rest of Grouser, with a check that no other version has overwritten it.

Grouser depends on `mujoco-core`. Up to version 3, the package `mujoco` installs its own files into the same folder,
and pip does not notice the clash.
"""

from pathlib import Path

from grouser.support.errors import GrouserError

SERIES = "4.2"  # as in pyproject.toml


def _clash(symptom: str) -> GrouserError:
    from importlib import metadata

    others = [one.version for one in metadata.distributions(name="mujoco") if not one.version.startswith(f"{SERIES}.")]
    cause = f"mujoco {others[0]} is installed too, and" if others else "Another version of the mujoco package"
    return GrouserError(
        f"MuJoCo {SERIES} cannot be loaded ({symptom}). {cause} overwrites the files of mujoco-core, which Grouser "
        "needs. Install Grouser in a virtual environment of its own, or run: pip uninstall -y mujoco && "
        f'pip install --force-reinstall --no-deps "mujoco-core=={SERIES}.*"'
    )


try:
    import mujoco

    _VERSION = mujoco.mj_versionString()
except (ImportError, OSError, AttributeError) as error:
    raise _clash(f"{type(error).__name__}: {error}") from None
if not _VERSION.startswith(f"{SERIES}."):
    raise _clash(f"`import mujoco` gives {_VERSION}")


def shared_library() -> Path:
    """The C library that the imported bindings use. Those of other versions may lie beside it."""
    names = f"libmujoco.so.{_VERSION}", f"libmujoco.{_VERSION}.dylib", "mujoco.dll"
    return next(path for name in names if (path := Path(mujoco.__file__).with_name(name)).exists())
