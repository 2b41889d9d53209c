"""The `[render]` table."""

from typing import Literal

from grouser.support.settings import Settings


class RenderSettings(Settings):
    """How camera images are rendered."""

    backend: Literal["cpu", "gpu"] = "cpu"
    """The renderer. `gpu` needs the `gpu` extra, and never falls back to `cpu`."""

    def describe(self) -> dict[str, str]:
        """For a run's summary. It opens the GPU, so that a run that cannot draw stops before it begins."""
        if self.backend == "cpu":
            return {"backend": "cpu"}
        from grouser.render.gpu.adapter import open_device

        return {"backend": "gpu", "adapter": open_device().name}
