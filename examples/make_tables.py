"""Simulate the two example tables: throws.csv, saved as a German spreadsheet would, and runs.csv."""

from pathlib import Path

import numpy as np
import pandas as pd

here, rng = Path(__file__).parent, np.random.default_rng(0)

speed, angle, height, wind = rng.uniform([8, 15, 1.4, -4], [25, 70, 2.2, 4], (400, 4)).T
up, ahead = speed * np.sin(np.radians(angle)), speed * np.cos(np.radians(angle)) + 0.2 * wind
distance = ahead * (up + np.sqrt(up**2 + 2 * 9.81 * height)) / 9.81 + rng.normal(0, 1, 400)
throws = pd.DataFrame({"Speed": speed, "Angle": angle, "Height": height, "Wind": wind, "Distance": distance})
throws.loc[[17, 203], "Wind"] = np.nan
throws.round(2).to_csv(here / "throws.csv", sep=";", decimal=",", na_rep="NA", lineterminator="\n")

# The excess risk of least squares with d inputs and unit noise.
rows = []
for d in (8, 24):
    for n in (64, 128, 256, 512, 1024):
        for trial in range(40):
            theta = np.linalg.lstsq(rng.standard_normal((n, d)), rng.standard_normal(n))[0]
            rows.append({"d": d, "n": n, "trial": trial, "risk": round(theta @ theta, 6)})
pd.DataFrame(rows).to_csv(here / "runs.csv", index=False, lineterminator="\n")
