"""A trained agent, and its file: HDF5 or NumPy's archive, with no pickle in either."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from skysched.core.arrays import Floats
from skysched.core.errors import InputError

FORMAT_VERSION = 2  # Version 1 has no evaluations, and no agents of `evolution`.
MAX_BYTES = 2_000_000_000


@dataclass
class Agent:
    method: str
    kind: str  # "night" or "survey".
    arrays: dict[str, Any]
    settings: dict[str, Any]  # What the arrays mean, and how they were trained.
    curve: Floats = field(default_factory=lambda: np.zeros(0))  # An entry an episode.
    source: str = "the agent"
    evaluations: Floats = field(default_factory=lambda: np.zeros((0, 2)))  # Steps, and the score.

    @property
    def steps(self) -> int:
        """The actions that it has learned from."""
        return int(self.settings.get("steps", 0))

    @property
    def late_mean(self) -> float | None:
        """The mean of the last tenth of the learning curve."""
        return float(self.curve[len(self.curve) * 9 // 10 :].mean()) if len(self.curve) else None

    def array(self, name: str, shape: tuple[int, ...] | None = None) -> Any:
        values = self.arrays.get(name)
        if values is None or values.dtype.kind not in "fiu" or not np.isfinite(values).all():
            raise InputError(
                f"{self.source} is damaged: its {name!r} is missing or not numbers. Train again."
            )
        if shape is not None and values.shape != shape:
            raise InputError(
                f"{self.source} was trained on another problem: its {name!r} has shape "
                f"{values.shape}, and this one needs {shape}. Train again on this one."
            )
        return values

    def require(self, setting: str, value: Any) -> None:
        if self.settings.get(setting) != value:
            raise InputError(
                f"{self.source} was trained with other {setting}. Train again on this problem."
            )

    @property
    def _header(self) -> str:
        facts = {"method": self.method, "kind": self.kind, "settings": self.settings}
        return json.dumps({"format": "skysched agent", "version": FORMAT_VERSION} | facts)


def episodes_of(resumed: Agent | None) -> int:
    """It joins the seed, so that resumed training does not draw the same numbers again."""
    return len(resumed.curve) if resumed else 0


def read_agent(path: str | Path) -> Agent:
    try:
        arrays = _read_npz(path) if str(path).lower().endswith(".npz") else _read_hdf5(path)
        header = json.loads(str(arrays.pop("header")))
        if header["version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} is from a later skysched (format {header['version']}). Upgrade."
            )
        curve = arrays.pop("curve").astype(float).ravel()
        evaluations = arrays.pop("evaluations", np.zeros(0)).astype(float).reshape(-1, 2)
        return Agent(
            str(header["method"]),
            str(header["kind"]),
            arrays,
            dict(header["settings"]),
            curve,
            str(path),
            evaluations,
        )
    except InputError:
        raise
    except Exception as problem:  # Each container has its own ways to be corrupt.
        raise InputError(
            f"Cannot read {path} as a trained agent: {problem}. Train again."
        ) from None


def _require_small(path: str | Path, size_bytes: int) -> None:
    if size_bytes > MAX_BYTES:
        raise InputError(f"{path} unpacks to over {MAX_BYTES // 10**9} GB, more than any agent.")


def _read_npz(path: str | Path) -> dict[str, Any]:
    with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
        _require_small(path, sum(entry.file_size for entry in archive.zip.infolist()))
        return dict(archive)


def _read_hdf5(path: str | Path) -> dict[str, Any]:
    import h5py

    with h5py.File(path, "r") as file:
        _require_small(path, sum(dataset.nbytes for dataset in file.values()))
        return {name: dataset[()] for name, dataset in file.items()} | {
            "header": file.attrs["header"]
        }


def _write_npz(agent: Agent, path: Path) -> None:
    with path.open("wb") as file:
        np.savez_compressed(
            file,
            header=agent._header,
            curve=agent.curve.astype("f4"),
            evaluations=agent.evaluations,
            **agent.arrays,
        )


def _write_hdf5(agent: Agent, path: Path) -> None:
    import h5py

    with path.open("w+b") as stream, h5py.File(stream, "w") as file:
        file.attrs["header"] = agent._header
        for name, values in (
            agent.arrays | {"curve": agent.curve, "evaluations": agent.evaluations}
        ).items():
            file.create_dataset(name, data=values, fletcher32=values.size > 0)


STORES = {".h5": _write_hdf5, ".hdf5": _write_hdf5, ".npz": _write_npz}
