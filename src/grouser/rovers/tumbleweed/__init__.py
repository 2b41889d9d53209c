"""The Eggbeater-Dandelion Tumbleweed: a core with radial legs, which the wind blows along."""
