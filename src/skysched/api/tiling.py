"""`Tiling` and `read_map`."""

import re
from collections.abc import Sequence
from pathlib import Path

from skysched.api.files import TelescopeLike, as_telescope
from skysched.api.inputs import as_targets, as_visits
from skysched.core.errors import InputError
from skysched.core.times import TimeLike
from skysched.core.units import Measure, in_unit
from skysched.formats.maps import read_probabilities
from skysched.formats.opening import Source
from skysched.formats.regions import read_camera
from skysched.model.constraints import Constraint
from skysched.model.filters import split_bands
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.sky.brightness import band_named
from skysched.sky.maps import SkyMap
from skysched.telescope.camera import Camera, box, circle
from skysched.telescope.description import Telescope
from skysched.tiling.problem import TilingProblem


def read_map(path: str | Path) -> SkyMap:
    """Read a HEALPix probability map in FITS, flat or multi-order.

    Parameters
    ----------
    path
        The file, which may be gzipped.

    Examples
    --------
    >>> round(skysched.read_map(alert).area_deg2(0.9), -1)
    310.0
    """
    return read_probabilities(path)


class Tiling(TilingProblem):
    """A probability map to be covered. The score is the probability seen in every band.

    Parameters
    ----------
    skymap
        A `SkyMap`, or its file.
    telescope
        As for `Night`.
    fields
        A fixed grid: a list, as for `Night`. Without one, tiles are laid over the map.
    footprint
        A DS9 region file, or a radius in degrees. By default, the telescope's `[camera]`.
    bands
        One visit for each, as "g,r" or "g,r,g".
    exposure_s, min_gap_s
        Of each visit, and from the end of one to the start of the tile's next.
    start, hours, end, date
        By default, for 24 hours from the map's own time. A date starts at its noon, and
        nothing starts before the event.
    done, done_footprint
        Pointings already made, by any telescope, and their camera if it is not this one.
    sky, constraints
        As for `Night`.

    Examples
    --------
    >>> tiling = skysched.Tiling(alert, "ztf", bands="g,r", exposure_s=120, min_gap_s=1800)
    >>> skysched.solve(tiling, time_limit_s=0.2).score > 0.95
    True
    """

    def __init__(
        self,
        skymap: SkyMap | str | Path,
        telescope: TelescopeLike,
        *,
        fields: Targets | Source = None,
        footprint: str | Path | Measure = None,
        bands: str | Sequence[str] = "r",
        exposure_s: Measure = None,
        min_gap_s: Measure = 0.0,
        start: TimeLike = None,
        hours: Measure = None,
        end: TimeLike = None,
        date: TimeLike = None,
        done: Visits | Source = None,
        done_footprint: str | Path | Measure = None,
        sky: str = "full",
        constraints: Sequence[Constraint] = (),
    ) -> None:
        telescope = as_telescope(telescope)
        super().__init__(
            Targets(),
            telescope,
            date,
            skymap=skymap if isinstance(skymap, SkyMap) else read_map(skymap),
            camera=_camera(footprint, telescope),
            grid=None if fields is None else as_targets(fields, telescope, date),
            bands=[
                band_named(telescope.bands, band) or band
                for band in (split_bands(bands, telescope) if isinstance(bands, str) else bands)
            ],
            exposure_s=in_unit("exposure_s", exposure_s),
            min_gap_s=in_unit("min_gap_s", min_gap_s),
            start=start,
            hours=in_unit("length_h", hours),
            end=end,
            done=as_visits(done, telescope, date),
            done_camera=None if done_footprint is None else _camera(done_footprint, telescope),
            sky=sky,
            constraints=constraints,
        )


def _camera(given: str | Path | Measure, telescope: Telescope) -> Camera:
    if isinstance(given, str) and re.fullmatch(r"[-+]?\d*\.?\d+", given):
        given = float(given)
    if given is not None:
        shape = (
            {"footprint": str(given)} if isinstance(given, str | Path) else {"radius_deg": given}
        )
        telescope = telescope.changed(camera=shape)
    optics = telescope.camera
    if optics.footprint:
        return read_camera(optics.footprint)
    if optics.radius_deg:
        return Camera([circle(optics.radius_deg)], "the camera")
    if optics.width_deg:
        return Camera([box(optics.width_deg, optics.width_deg)], "the camera")
    raise InputError(
        f"{telescope.name} has no camera. Give `footprint=FILE`, or a radius in degrees in its "
        "place, or add a [camera] to the telescope's file."
    )
