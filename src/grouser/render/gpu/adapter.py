"""Finds the GPU, and says what is wrong if there is none that can be used."""

import threading
import warnings
from typing import TYPE_CHECKING

from grouser.render.gpu.errors import GpuError, reason_of
from grouser.support.errors import InputWarning

if TYPE_CHECKING:
    from grouser.render.gpu.device import GpuDevice

_STORAGE_BUFFERS = 14  # that one shader binds
_lock = threading.Lock()
_opened: list["GpuDevice"] = []  # at most one


def open_device() -> "GpuDevice":
    """This process's device, which all its renderers share. One that has failed is replaced."""
    with _lock:
        if _opened:
            _opened[0].check_process()
        if not _opened or _opened[0].failure:
            _opened[:] = [_new_device()]
        return _opened[0]


def _new_device() -> "GpuDevice":
    try:
        import wgpu
    except ImportError:
        raise GpuError('wgpu is not installed; install it with pip install "grouser[gpu]"') from None
    from grouser.render.gpu.device import GpuDevice

    try:
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    except ValueError as error:
        names = ", ".join(repr(one.summary) for one in wgpu.gpu.enumerate_adapters_sync()) or "none"
        fix = f"unset it, or give a part of one of these in the same letter case: {names}"
        raise GpuError(f"WGPUPY_WGPU_ADAPTER_NAME fits no graphics adapter ({reason_of(error)}); {fix}") from None
    except RuntimeError as error:
        raise GpuError(
            f"no graphics adapter was found ({reason_of(error)}); install the Vulkan, Metal or DirectX 12 driver for "
            "your GPU"
        ) from None
    if (buffers := adapter.limits["max-storage-buffers-per-shader-stage"]) < _STORAGE_BUFFERS:
        name = adapter.info["device"]
        raise GpuError(f"{name} binds {buffers} storage buffers to a shader, and Grouser needs {_STORAGE_BUFFERS}")
    try:
        device = GpuDevice(adapter)
    except (RuntimeError, wgpu.GPUError) as error:
        raise GpuError(f"{adapter.info['device']} could not be opened ({reason_of(error)})") from None
    if device.is_software:
        warnings.warn(
            f'Pictures are drawn by {device.name}. That is no GPU, and far slower than render.backend = "cpu"',
            InputWarning,
            stacklevel=1,
        )
    return device
