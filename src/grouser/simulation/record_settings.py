"""The scenario's `[record]` table."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import Field

from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import Settings


class RecordSettings(Settings):
    enabled: bool = False  # whether a run keeps a recording.mcap in its folder
    cameras: tuple[str, ...] | None = None  # those whose frames are kept; all of them by default
    #: Frames a second that are taken for the recording's own sake. Any frame that somebody reads is kept as well.
    camera_rate: Annotated[float, Field(ge=0, le=120)] = 1.0
    compression: Literal["zstd", "lz4", "none"] = "zstd"

    def choose(self, cameras: Collection[str]) -> list[str]:
        """Those of a rover's cameras that are recorded."""
        for camera in self.cameras or ():
            if camera not in cameras:
                raise InputError(f"record.cameras: {unknown_name('camera', camera, cameras)}")
        return list(cameras if self.cameras is None else self.cameras)
