"""A calibration in words and figures."""

from functools import partial

import numpy as np

from skysched.core.arrays import Floats
from skysched.report.page import Axes, Canvas, Chart, Page, Table, notes_of
from skysched.studies.calibration import Calibration

_MOST_PANELS = 12


def calibration_page(calibration: Calibration) -> Page:
    summary = calibration.summary()
    bands, error_s = summary["bands"], summary["median_gap_error_s"]
    verdict = "No error can be measured: that takes two nights, with exposures in a row."
    if error_s is not None:
        verdict = f"On nights left out of the fit, a gap's median error is {error_s:.2f} s."
    errors = {
        "Band": list(bands),
        "Exposures": [f"{band['exposures']:,}" for band in bands.values()],
        "R² of ln τ": [f"{band['r_squared']:.3f}" for band in bands.values()],
        "Median bias": [f"{band['median_bias']:+.1%}" for band in bands.values()],
        "Median error": [f"{band['median_error']:.0%}" for band in bands.values()],
    }
    fitted = {"Key": list(summary["fitted"]), "Value": [str(v) for v in summary["fitted"].values()]}
    charts = [Chart("Gaps, on nights left out", partial(_draw_gaps, calibration), 2.9)]
    if shown := list(bands)[:_MOST_PANELS]:
        draw = partial(_draw_taus, calibration, shown)
        charts.append(Chart("τ, on nights left out", draw, 0.4 + 2.6 * ((len(shown) + 1) // 2)))
    return Page(
        f"{calibration.base.name}, fitted to {summary['exposures']:,} exposures "
        f"on {summary['nights']:,} nights",
        [
            verdict,
            f"Not determined by the log, and left alone: {', '.join(summary['undetermined'])}.",
            *notes_of(summary),
        ],
        charts,
        [Table("Fitted", fitted, ("Key",)), Table("τ, on nights left out", errors, ("Band",))],
    )


def _draw_gaps(calibration: Calibration, canvas: Canvas) -> None:
    timed = np.isfinite(calibration.modelled_gap_s)
    gap_s, modelled_s = calibration.gap_s[timed], calibration.modelled_gap_s[timed]
    left, right = canvas.subplots(1, 2)
    _against(
        left,
        modelled_s,
        gap_s,
        (max(float(modelled_s.min(initial=100)) / 2, 1), float(gap_s.max(initial=100))),
    )
    left.set(xlabel="Modelled gap (s)", ylabel="Logged gap (s)")
    reach_s = max(10, 2 * np.quantile(np.abs(np.append(gap_s - modelled_s, 0)), 0.75))
    right.hist(np.clip(gap_s - modelled_s, -reach_s, reach_s), 21)
    right.set(xlabel="Logged less modelled (s)", ylabel="Gaps; the ends hold the tails")


def _draw_taus(calibration: Calibration, bands: list[str], canvas: Canvas) -> None:
    for place, band in enumerate(bands):
        axes, rows = (
            canvas.add_subplot((len(bands) + 1) // 2, 2, place + 1),
            calibration.usable[band],
        )
        _against(axes, calibration.modelled_tau[rows], calibration.log.tau[rows], (0.015, 3))
        axes.set_title(band, parse_math=False)
        axes.set(xlabel="Modelled τ, given the FWHM", ylabel="Measured τ")


def _against(axes: Axes, modelled: Floats, measured: Floats, span: tuple[float, float]) -> None:
    faintness = np.clip(800 / (len(measured) + 1), 0.06, 0.8)
    axes.loglog(modelled, measured, ".", markersize=3, mew=0, alpha=faintness, rasterized=True)
    axes.plot(span, span, color="C1", linewidth=1)
    axes.set(xlim=span, ylim=span)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(lambda x, _: f"{x:g}" * f"{x:e}".startswith("3"))
