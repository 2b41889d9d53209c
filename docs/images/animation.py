"""Renders the README's animation: python docs/images/animation.py"""

from pathlib import Path

import numpy as np
from PIL import Image

import grouser

FRAMES, START, PERIOD = 130, 32.0, 0.8  # pictures, the time of the first, and the simulated seconds between them

sim = grouser.Simulation(grouser.load_scenario("convoy"))
sim.rover.sleep(START)
frames = []
for share in np.linspace(0, 1, FRAMES):
    sim.rover.sleep(PERIOD)
    eye, target = (12.5, -6.0, 2.1), (3.5 + 5 * share, 0, 0.6)
    frames.append(Image.fromarray(sim.cameras.view(eye, target, width=1600, height=680, fov_deg=60)).reduce(2))
frames[0].save(
    Path(__file__).with_name("convoy.webp"), save_all=True, append_images=frames[1:], duration=70, loop=0, quality=50
)
