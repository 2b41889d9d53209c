"""A picture of the ground from above, as the cameras use it, whatever file it came from."""

from dataclasses import dataclass

import numpy as np

from grouser.support.arrays import Array
from grouser.support.pictures import Texture


@dataclass(frozen=True, eq=False)
class Orthoimage:
    """It is centred on the origin, along the world's axes, and its first row is the northern edge."""

    #: float16 [row, column, channel]: three albedos; or one brightness, over its mean.
    values: Array
    covered: Array  # bool [row, column]
    size: tuple[float, float]

    @property
    def texel(self) -> float:
        return min(self.size[0] / self.values.shape[1], self.size[1] / self.values.shape[0])

    def texture(self, soil: tuple[float, float, float]) -> Texture:
        """A grey picture keeps the soil's colour and mean albedo."""
        tint = np.array(soil if self.values.shape[2] == 1 else (1, 1, 1), np.float32)
        albedo = np.where(self.covered[..., None], self.values * tint, np.array(soil, np.float32))
        return Texture.of(albedo, self.covered.astype(np.float32), repeats=False)
