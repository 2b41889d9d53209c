"""The Tumbleweed as a kind of rover in a scene."""
