"""Reads a site's cells and makes an `Elevation` of them."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.world.readers.georeference import Georeference
from grouser.world.readers.heights import HeightRule, height_rule, mark_voids
from grouser.world.readers.sites import MARGIN, Site, describe_extent
from grouser.world.readers.stored import MAX_CELLS, StoredGrid
from grouser.world.readers.terraces import smooth_terraces, terrace_step
from grouser.world.readers.voids import fill_voids, mark_sentinels
from grouser.world.terrain.elevation import Elevation
from grouser.world.terrain.settings import TerrainSettings

MAX_SURVEYED_CELLS = 1_000_000_000
_SURVEY_SIDE = 1500  # cells along the longer side of a thinned grid
_STRIP_CELLS = 5_000_000
_MAX_REPROJECTED = 6_000_000
_MIN_REPROJECTED = 64  # cells along the longer side
_SPLINE_REACH = 6  # cells
_STEEPEST = 3.0  # a typical gradient above this means that a scale is wrong
_FLATTEST = 3e-4  # and one below this, on the Moon or Mars, that the heights may be kilometres


@dataclass
class SiteReader:
    """Spans of columns and rows are in the file's order. Columns may run past its edges if it wraps."""

    grid: StoredGrid
    georef: Georeference
    site: Site
    settings: TerrainSettings

    def read(self, survey: bool) -> Elevation:
        limit = _MAX_REPROJECTED if not self.site.aligned else MAX_SURVEYED_CELLS if survey else MAX_CELLS
        self._require_at_most(self.site.cell_count, limit)
        if not self.site.aligned:
            elevation = self._reprojected()
        else:
            elevation = self._cropped() if round(self.site.cell_count) <= MAX_CELLS else self._surveyed()
        self._check_slopes(elevation)
        return replace(elevation, notes=tuple(dict.fromkeys(self.grid.notes)))

    def _require_at_most(self, cells: float, limit: int) -> None:
        if round(cells) > limit:
            raise InputError(
                f"the site is too large: {cells:,.0f} cells, where the limit is {limit:,}. Set a smaller terrain.size "
                f"(a cell is {self.site.cell_size[0]:.4g} m), and a centre: {describe_extent(self.georef)}"
            )

    def _cropped(self) -> Elevation:
        """Read the site as a window of the file's own cells, with no resampling."""
        inner = [self._clipped(self.site.span(axis), axis) for axis in (0, 1)]
        outer = [self._clipped(span, axis, MARGIN) for axis, span in enumerate(inner)]
        within = tuple(slice(i.start - o.start, i.stop - o.start) for i, o in zip(inner, outer, strict=True))[::-1]
        heights, rule = self._metres(*outer)
        voids = np.isnan(heights)
        if voids[within].all():
            raise InputError("has no heights in the site, only voids; choose another terrain.center")
        height_range = float(np.nanmin(heights[within])), float(np.nanmax(heights[within]))
        void_count = self._report_voids(int(voids[within].sum()), voids[within].size)
        self._repair(heights)
        return self._oriented(heights, voids, outer, 1, rule, height_range, void_count)

    def _surveyed(self) -> Elevation:
        """Read a large site strip by strip. Statistics cover every cell, but only a subsampled grid is kept."""
        columns, rows = spans = [self._clipped(self.site.span(axis), axis) for axis in (0, 1)]
        width, height = columns.stop - columns.start, rows.stop - rows.start
        every = math.ceil(max(width, height) / _SURVEY_SIDE)
        probes = np.linspace(rows.start, rows.stop - 1, 16).astype(int)
        sample = np.concatenate([self._stored(columns, slice(row, row + 1))[0] for row in probes])
        kept, extremes, void_count = [], [], 0
        strip_rows = every * max(1, _STRIP_CELLS // (width * every))
        for top in range(rows.start, rows.stop, strip_rows):
            strip = self._stored(columns, slice(top, min(top + strip_rows, rows.stop)))
            extremes += self._mark_strip(strip, sample)
            void_count += int(np.count_nonzero(np.isnan(strip)))
            kept.append(strip[every // 2 :: every, every // 2 :: every].copy())
        rule = height_rule(self.grid, self.georef, self.settings, np.array(extremes), self.grid.notes)
        ends, heights = rule.apply(np.array(extremes)), rule.apply(np.concatenate(kept))
        voids = np.isnan(heights)
        heights[0, 0] = np.nanmin(ends) if voids.all() else heights[0, 0]
        fill_voids(heights)
        self.grid.notes.append(
            f"Slopes and the plot use one in {every} rows and columns. A run reads only a part of so large a file: "
            "choose it with terrain.center and terrain.size."
        )
        height_range = float(np.nanmin(ends)), float(np.nanmax(ends))
        return self._oriented(
            heights, voids, spans, every, rule, height_range, self._report_voids(void_count, width * height)
        )

    def _mark_strip(self, strip: Array, sample: Array) -> list[float]:
        """Mark a strip's sentinels, judged against a sample of the whole site. Returns its least and greatest."""
        while True:
            ends = [np.fmin.reduce(strip, axis=None), np.fmax.reduce(strip, axis=None)]
            judged = np.concatenate([ends, sample, strip[::16, ::16].ravel()])
            sentinels = mark_voids(self.grid, self.georef, self.settings, judged)
            if np.isnan(ends[0]) or not np.isnan(judged[:2]).any():
                return [float(end) for end in ends]
            mark_sentinels(strip, sentinels, [])

    def _reprojected(self) -> Elevation:
        """Square cells along the world's axes, interpolated from a file that is rotated, skewed or near a pole."""
        from scipy.ndimage import map_coordinates

        size = self.site.size
        cell = self.site.cell_size[1] if self.site.curved else self.site.cell_size.min()
        counts = np.maximum(np.round(size / min(cell, size.max() / _MIN_REPROJECTED)), 2).astype(int)
        self._require_at_most(counts.prod(), _MAX_REPROJECTED)
        x, y = np.meshgrid(*((np.arange(n) + 0.5) * side / n - side / 2 for n, side in zip(counts, size, strict=True)))
        pixels = self.pixels_at(x, y)
        on_file: Any = ((pixels >= 0) & (pixels <= self.georef.shape[::-1]) | [self.georef.wraps, False]).all(axis=-1)
        if not on_file.any():
            raise InputError("terrain.size: the site is far larger than the file; make it smaller")
        low, high = np.floor(pixels[on_file].min(axis=0)), np.ceil(pixels[on_file].max(axis=0))
        self._require_at_most((high - low).prod(), MAX_CELLS)
        spans = [self._clipped(slice(int(low[axis]), int(high[axis])), axis, MARGIN) for axis in (0, 1)]
        source, rule = self._metres(*spans)
        places = (pixels[on_file] - 0.5 - [span.start for span in spans]).T[::-1]
        heights, voids = np.full(x.shape, np.nan), ~on_file
        voids[on_file] = map_coordinates(np.isnan(source), places, order=0, mode="nearest")
        self._repair(source)
        padded = np.pad(source, _SPLINE_REACH, "reflect", reflect_type="odd")  # which carries slopes past the edge
        heights[on_file] = map_coordinates(padded, places + _SPLINE_REACH, order=3, mode="nearest")
        fill_voids(heights)
        self.grid.notes.append(f"The site is resampled along x and y, on cells of {size[0] / counts[0]:.6g} m.")
        height_range = float(heights.min()), float(heights.max())
        elevation = self._elevation(heights, voids, size / counts, rule, height_range)
        return replace(elevation, nodata_cells=self._report_voids(int(voids.sum()), voids.size))

    def pixels_at(self, x: Floats, y: Floats) -> Floats:
        """Where the world's points are in the file. A curved site is an azimuthal equidistant map about its centre."""
        origin, globe = self.georef.location(self.site.center), self.georef.globe
        if not (self.site.curved and globe and origin):
            return self.site.center + np.stack([x, y], axis=-1) @ np.linalg.inv(self.site.steps).T
        pixels = self.georef.from_degrees(*globe.places_around(origin, x, y))
        if self.georef.wraps:
            width, middle = self.georef.shape[1], self.site.center[0]
            pixels[..., 0] = (pixels[..., 0] - middle + width / 2) % width - width / 2 + middle
        return pixels

    def _clipped(self, span: slice, axis: int, margin: int = 0) -> slice:
        """A span with a margin, clipped to the file."""
        if axis == 0 and self.georef.wraps:
            return slice(span.start - margin, span.stop + margin)
        count = self.georef.shape[1 - axis]
        return slice(min(max(span.start - margin, 0), count - 1), min(span.stop + margin, count))

    def _stored(self, columns: slice, rows: slice) -> Array:
        width, parts = self.georef.shape[1], []
        for turn in range(columns.start // width, (columns.stop - 1) // width + 1):
            part = slice(max(columns.start - turn * width, 0), min(columns.stop - turn * width, width))
            parts.append(self.grid.read(rows, part))
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def _metres(self, columns: slice, rows: slice) -> tuple[Array, HeightRule]:
        values = self._stored(columns, rows)
        mark_voids(self.grid, self.georef, self.settings, values)
        rule = height_rule(self.grid, self.georef, self.settings, values, self.grid.notes)
        return rule.apply(values), rule

    def _repair(self, heights: Array) -> None:
        step = terrace_step(heights) if self.settings.smooth_terraces else None
        fill_voids(heights)
        if step:
            smooth_terraces(heights, step)
            self.grid.notes.append(
                f"Smoothed terraces of {step:.3g} m, moving no height by more than half that; "
                "terrain.smooth_terraces = false keeps them."
            )

    def _report_voids(self, count: int, of: int) -> int:
        if count:
            self.grid.notes.append(
                f"Filled {count:,} void cells ({100 * count / of:.3g} %) from the ground round them."
            )
        return count

    def _oriented(
        self,
        heights: Array,
        voids: Array,
        spans: list[slice],
        every: int,
        rule: HeightRule,
        height_range: tuple[float, float],
        void_count: int,
    ) -> Elevation:
        """Make an `Elevation` along the world's axes from heights taken at one in `every` cells of the spans."""
        steps = np.diag(self.site.steps)
        order = tuple(slice(None, None, 1 if step > 0 else -1) for step in steps[::-1])
        middles = np.add([span.start for span in spans], np.multiply(heights.shape[::-1], every / 2))
        east, north = ((middles - self.site.center) * steps).tolist()
        elevation = self._elevation(heights[order], voids[order], every * np.abs(steps), rule, height_range)
        return replace(elevation, middle=(east, north), thinning=every, nodata_cells=void_count)

    def _elevation(
        self, heights: Array, voids: Array, cell: Floats, rule: HeightRule, height_range: tuple[float, float]
    ) -> Elevation:
        return Elevation(
            heights,
            (float(cell[0]), float(cell[1])),
            (float(self.site.size[0]), float(self.site.size[1])),
            height_range,
            planet=self.georef.planet or rule.planet,
            voids=voids if voids.any() else None,
            location_deg=self.georef.location(self.site.center),
            north_deg=self.site.north_deg,
            to_map=self._to_map(),
            crs=self.grid.crs if self.georef.globe else None,
            file_format=self.grid.format,
            file_cells=self.grid.shape[::-1],
        )

    def _to_map(self) -> Floats | None:
        if self.site.curved or not self.georef.is_placed:
            return None
        steps = self.georef.transform[:, :2] @ np.linalg.inv(self.site.steps)
        return np.column_stack([steps, self.georef.to_map(self.site.center)])

    def _check_slopes(self, elevation: Elevation) -> None:
        rows = elevation.heights[:: 1 + len(elevation.heights) // 50]
        gradient = np.median(np.abs(np.diff(rows))) / elevation.cell_size[0] if rows.shape[1] > 1 else 0.0
        if gradient > _STEEPEST:
            self.grid.notes.append(
                f"Half of the ground is over {math.degrees(math.atan(gradient)):.0f}° steep; check "
                "terrain.cell_size, terrain.height_scale and terrain.units."
            )
        has_unit = self.settings.height_scale or self.grid.height_unit or self.georef.height_unit
        if 0 < gradient < _FLATTEST and elevation.planet in ("moon", "mars") and not has_unit:
            self.grid.notes.append(
                "The ground is nearly flat, and the file gives its heights no unit; if they are kilometres, set "
                "terrain.height_scale = 1000."
            )
