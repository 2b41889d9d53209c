"""The scenario's `[record]` table."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import Field

from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import Settings


class RecordSettings(Settings):
    """An MCAP recording of sensors and commands."""

    enabled: bool = False
    """Write `recording.mcap` to the run's folder, as `--record` does."""
    cameras: tuple[str, ...] | None = None
    """Cameras to record, such as `["left", "depth"]` or `[]`. Default: all."""
    camera_rate: Annotated[float, Field(ge=0, le=120)] = 1.0
    """Frame rate in Hz rendered just for the recording. Frames that anything else reads are always recorded too."""
    compression: Literal["zstd", "lz4", "none"] = "zstd"
    """Compression method. `lz4` and `none` are a little faster than `zstd`."""

    def choose(self, cameras: Collection[str]) -> list[str]:
        """Those of a rover's cameras that are recorded."""
        for camera in self.cameras or ():
            if camera not in cameras:
                raise InputError(f"record.cameras: {unknown_name('camera', camera, cameras)}")
        return list(cameras if self.cameras is None else self.cameras)
