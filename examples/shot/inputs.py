"""Writes the shot's wavelet and the receivers' positions beside this script."""

from pathlib import Path

import numpy as np

HERE = Path(__file__).parent

# A Ricker wavelet of 15 Hz that peaks after 0.1 s, with an entry for each step.
phase = (np.pi * 15 * (np.arange(400) * 0.002 - 0.1)) ** 2
np.save(HERE / "wavelet.npy", ((1 - 2 * phase) * np.exp(-phase)).astype(np.float32))
np.save(HERE / "receivers.npy", np.array([(7.5, 100 + 12.5 * n) for n in range(81)]))
