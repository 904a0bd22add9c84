"""What goes to a telescope: a Keck starlist or a DECam script. Each keeps all it came with."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from skysched.core.arrays import Columns, Ints
from skysched.core.errors import InputError
from skysched.core.sexagesimal import format_dec, format_ra
from skysched.core.times import J2000_S, iso_utc
from skysched.formats import headings as h
from skysched.formats.starlist import COMMENTED, KECK_KEYS
from skysched.formats.writing import TABLE_WRITERS, rows_of, write_objects
from skysched.model.targets import Targets
from skysched.sky.positions import Positions

_NAME_WIDTH = 15
_SISPI_KEYS = (
    "propid",
    "proposer",
    "program",
    "comment",
    "note",
    "seqid",
    "seqnum",
    "seqtot",
    "wait",
    "exclude",
)


class Listing(NamedTuple):
    """A table, with what only a telescope's own formats carry."""

    columns: Columns
    targets: Targets
    rows: Ints  # Each one's place among the targets.
    spare: Listing | None = None  # With a plan: the companions of its targets, and the backups.

    def entries(
        self, format: str, known: Sequence[str]
    ) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
        """Each row's name as given, our own values, and the keys that the format can take."""
        if "ra_deg" not in self.columns:
            raise InputError("A telescope needs positions, and this plan has none.")
        native = self.targets.origin.format == format
        keys = {
            k: v[self.rows] for k, v in self.targets.extra.items() if native or k.lower() in known
        }
        windows = {
            f"{end}_utc": iso_utc(getattr(self.targets, f"{end}_s")[self.rows])
            for end in ("earliest", "latest")
        }
        names = {"": self.targets.given_name[self.rows]}
        for ours, theirs in zip(
            rows_of(self.columns | windows), rows_of(names | keys), strict=True
        ):
            ours, theirs = (
                {k: v for k, v in row.items() if v not in ("", None)} for row in (ours, theirs)
            )
            yield theirs.pop(""), ours, theirs


def write_starlist(listing: Listing, path: Path) -> None:
    """Offset and tip-tilt stars follow their target, and a plan's backups come last."""
    labels, targets = _Labels(), listing.targets
    lines, spare = (
        [*zip(part.rows.tolist(), _starlist_lines(part, labels), strict=True)] if part else []
        for part in (listing, listing.spare)
    )
    companions = defaultdict[str, list[str]](list)
    for row, line in spare:
        companions[targets.companion_of[row]].append(line)
    backups = [(row, line) for row, line in spare if not targets.companion_of[row]]
    with path.open("w", encoding="ascii") as file:
        for title, part in ("", lines), ("# Backups\n" * bool(backups), backups):
            file.write(title)
            for row, line in part:
                file.writelines(
                    f"{text}\n" for text in (line, *companions.get(targets.name[row], ()))
                )


class _Labels(dict[str, str]):
    """Names cut to Keck's 15 characters, and kept distinct."""

    def __init__(self) -> None:
        self._copies = Counter[str]()

    def __missing__(self, name: str) -> str:
        plain = re.sub(r"[^ -~]|[#=!,;`]", "_", name)[:_NAME_WIDTH].strip() or "_"
        self._copies[plain] += 1
        mark = f"~{len(self) + 1}" * (self._copies[plain] > 1)
        return self.setdefault(name, plain[: _NAME_WIDTH - len(mark)] + mark)


def _starlist_lines(listing: Listing, labels: _Labels) -> Iterator[str]:
    slits = [heading.lower() for heading in listing.targets.extra if h.match(h.SLIT, heading)]
    known = *KECK_KEYS, *slits, "vmag", "rmag", "sep", "comment"
    for name, row, keys in listing.entries("keck", known):
        keys = {key.lower(): " ".join(str(value).split()) for key, value in keys.items()}
        remark = re.sub(r"[^ -~]", "_", keys.pop("comment", "")).replace("=", " is ")
        for angle in (keys.pop(slit) for slit in slits if slit in keys):
            keys = (
                {"rotmode": "pa", "rotdest": angle} if re.fullmatch(r"[-+]?[\d.]+", angle) else {}
            ) | keys
        if row.keys() & {"pm_ra_mas_per_yr", "pm_dec_mas_per_yr"}:
            keys |= _at_2000(row)
        if row.get("dra_arcsec_per_h") or row.get("ddec_arcsec_per_h"):
            keys |= {
                "dra": f"{row['dra_arcsec_per_h'] / 15:.4f}",
                "ddec": f"{row['ddec_arcsec_per_h']:.3f}",
            }
        keys = keys | {"wrap": row["wrap"]} if "wrap" in row else keys
        own = {
            key: row[key]
            for key in COMMENTED
            if key in row and (key, row[key]) != ("name", labels[name])
        }
        ra, dec = format_ra(row["ra_deg"], 3, " "), format_dec(row["dec_deg"], 2, " ")
        theirs, ours = (
            [f"{k}={quote(str(v), ':+,/')}" for k, v in part.items()] for part in (keys, own)
        )
        tip_tilt = "companion_of" in row and not keys.keys() & {"raoffset", "decoffset"}
        label = ("  " * (tip_tilt and len(labels[name]) < 14) + labels[name]).ljust(_NAME_WIDTH)
        yield " ".join([label, ra, dec, "2000.0", *theirs, "#", *ours, remark]).rstrip("# ")


def _at_2000(row: dict[str, Any]) -> dict[str, str]:
    """Move a row to 2000, and return its motion in Keck's units."""
    east, north, epoch_yr = (
        row.pop(key, np.nan) for key in ("pm_ra_mas_per_yr", "pm_dec_mas_per_yr", "pm_epoch_yr")
    )
    moved = Positions(
        *np.array([[row["ra_deg"]], [row["dec_deg"]], [east], [north], [epoch_yr]], float)
    ).at_epoch(J2000_S)
    row["ra_deg"], row["dec_deg"], east, north = (float(part[0]) for part in moved)
    return {
        "pmra": f"{east / 15e3 / np.cos(np.radians(row['dec_deg'])):.7f}",
        "pmdec": f"{north / 1e3:.6f}",
    }


def write_sispi(listing: Listing, path: Path) -> None:
    """It keeps the order; the telescope takes each entry when it is ready."""
    names = {
        "ra_deg": "RA",
        "dec_deg": "dec",
        "exposure_s": "expTime",
        "earliest_utc": "earlyTime",
        "latest_utc": "lateTime",
    }
    names |= {
        key: key
        for key in (
            "filter",
            "count",
            "start_utc",
            "pm_ra_mas_per_yr",
            "pm_dec_mas_per_yr",
            "pm_epoch_yr",
        )
    }

    def entry(name: str, row: dict[str, Any], keys: dict[str, Any]) -> dict[str, Any]:
        for end in row.keys() & {"earliest_utc", "latest_utc"}:
            row[end] = row[end].replace("T", " ").removesuffix(".000") + "Z"
        keys = {
            key.lower() if key.lower() in _SISPI_KEYS else key: value for key, value in keys.items()
        }
        return (
            {"expType": "object", "object": name}
            | {names[k]: row[k] for k in names if k in row}
            | keys
        )

    entries = (entry(*parts) for parts in listing.entries("sispi", _SISPI_KEYS))
    # A script cannot mark a row as switched off, so the telescope would observe it.
    wanted = listing.targets.priority[listing.rows] > 0
    if not wanted.all():
        logging.getLogger("skysched").warning(
            f"Rows switched off, and so left out of the script: {sum(~wanted):,}."
        )
    write_objects(compress(entries, wanted), path)


def _of_columns(write: Callable[[Columns, Path], None]) -> Callable[[Listing, Path], None]:
    return lambda listing, path: write(listing.columns, path)


SCRIPT_WRITERS = {
    ".starlist": write_starlist,
    ".txt": write_starlist,
    ".sispi": write_sispi,
    ".sispi.json": write_sispi,
}
LIST_WRITERS = {end: _of_columns(write) for end, write in TABLE_WRITERS.items()} | SCRIPT_WRITERS
