"""What a user is told when the GPU cannot draw."""

from grouser.support.errors import GrouserError


class GpuError(GrouserError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f'render.backend is "gpu", but {cause}. To draw on the processor instead, set render.backend = "cpu" '
            "(on the command line, --set render.backend=cpu)"
        )


def reason_of(error: Exception) -> str:
    """wgpu's messages have several lines, of which the last is the cause."""
    return str(getattr(error, "message", error)).strip().rpartition("\n")[2].strip()
