"""Writes the rain for dam.yaml, in m/s: four frames of a storm that drifts along x.

The file is storm.npy beside this script, or the one that the first argument names.
"""

import sys
from pathlib import Path

import numpy as np

y, x = np.meshgrid(2.5 + 5 * np.arange(100), 2.5 + 5 * np.arange(200), indexing="ij")
peak = 0.1 / 3600  # 100 mm an hour
frames = [peak * np.exp(-((x - centre) ** 2 + (y - 300) ** 2) / 150**2) for centre in (300, 500, 700, 900)]
np.save(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("storm.npy"), np.array(frames))
