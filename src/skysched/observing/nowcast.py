"""The sky tonight: the model's error on the last few exposures, carried forward to the next.

The error in ln τ has a part that all bands share, and a part of each band's own. A measurement
moves both by fixed gains, and both fade.
"""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple, Self

from skysched.sky.weather import CLOUD_MAG, SEEING_ARCSEC

_SHARED_GAIN, _OWN_GAIN = 0.6, 0.2
_FADING_S = 4 * 3600.0
_FAINTEST_TAU = (
    0.003  # An exposure that came out at 0 says that the cloud was thick, not how thick.
)
_SEEING_GAIN = 0.6
_ERRORS = -7.0, 2.0


class Nowcast(NamedTuple):
    """What has been reported, and what has been measured."""

    seeing_arcsec: float  # At the zenith.
    cloud_mag: float = 0.0
    stated: bool = False  # Whether the seeing is known, or only assumed.
    time_s: float = -math.inf  # Of the last measurement.
    shared: float = 0.0
    own: Mapping[str, float] = MappingProxyType({})

    def correction(self, time_s: float, band: str | None = None) -> float:
        """The factor on the τ that the model gives for the reported seeing and cloud."""
        return math.exp(
            (self.shared + self.own.get(band or "", 0.0) * (band is not None))
            * self._fading(time_s)
        )

    def measured(self, time_s: float, band: str, expected_tau: float, tau: float) -> Self:
        """`expected_tau` is the prediction, with its correction."""
        error = math.log(max(tau, _FAINTEST_TAU) / max(expected_tau, _FAINTEST_TAU))
        fading, own_part = self._fading(time_s), _OWN_GAIN * _clipped(error, (-0.5, 0.5))
        own = {name: value * fading for name, value in self.own.items()}
        own[band] = own.get(band, 0.0) + own_part
        shared = self.shared * fading + (_SHARED_GAIN + _OWN_GAIN) * error - own_part
        return self._replace(time_s=time_s, shared=_clipped(shared, _ERRORS), own=own)

    def reported(self, seeing_arcsec: float | None, cloud_mag: float | None) -> Self:
        """A new cloud replaces the error, and the first seeing explains as much as it can."""
        sky = self
        if cloud_mag is not None and (cloud_mag != self.cloud_mag or seeing_arcsec is None):
            sky = sky._replace(cloud_mag=cloud_mag, shared=0.0)
        if seeing_arcsec is None:
            return sky
        change = 2 * math.log(sky.seeing_arcsec / seeing_arcsec) * (not sky.stated)
        explained = _clipped(change, (min(sky.shared, 0), max(sky.shared, 0)))
        return sky._replace(seeing_arcsec=seeing_arcsec, stated=True, shared=sky.shared - explained)

    def imaged(self, seeing_arcsec: float, with_tau: bool) -> Self:
        """From one image's seeing, brought to the zenith. Its τ, if measured, has said it all."""
        ratio = (seeing_arcsec / self.seeing_arcsec) ** _SEEING_GAIN
        blurred_arcsec = _clipped(self.seeing_arcsec * ratio, SEEING_ARCSEC)
        shared = self.shared + 2 * math.log(blurred_arcsec / self.seeing_arcsec) * with_tau
        return self._replace(seeing_arcsec=blurred_arcsec, stated=True, shared=shared)

    def effective_cloud_mag(self, time_s: float) -> float:
        """The cloud that would account for the shared error too."""
        cloud_mag = self.cloud_mag - 1.25 * math.log10(self.correction(time_s))
        return _clipped(cloud_mag, CLOUD_MAG)

    def _fading(self, time_s: float) -> float:
        return math.exp(-max(time_s - self.time_s, 0) / _FADING_S)


def _clipped(value: float, ends: tuple[float, float]) -> float:
    return min(max(value, ends[0]), ends[1])
