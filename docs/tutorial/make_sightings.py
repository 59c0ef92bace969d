"""Writes the tutorial's tables. All of their content is simulated."""

import csv
from pathlib import Path

import numpy as np

# Mean wing (mm), weight (g) and pitch of the call (kHz), and the favourite habitat.
SPECIES = {
    "blackbird": (126, 98, 2.6, "garden"),
    "song thrush": (114, 76, 3.6, "wood"),
    "robin": (73, 18, 5.6, "garden"),
    "dunnock": (69, 21, 6.6, "hedge"),
    "great tit": (76, 18, 4.2, "wood"),
    "blue tit": (63, 11, 6.9, "wood"),
}
NAMES = list(SPECIES)


def sighting(random: np.random.Generator, number: int) -> dict[str, object]:
    truth = random.integers(len(NAMES))
    wing, weight, pitch, favourite = SPECIES[NAMES[truth]]
    noted = truth if random.random() > 0.08 else (truth + random.integers(1, 6)) % 6
    joins = [0.45 if other // 2 == noted // 2 else 0.12 for other in range(6)]
    candidates = (random.random(6) < joins) | (np.arange(6) == noted)
    return {
        "id": f"S{number:03}",
        "wing_mm": round(random.normal(wing, 0.035 * wing)),
        "weight_g": round(random.normal(weight, 0.08 * weight), 1)
        if random.random() > 0.05
        else "",
        "call_khz": round(random.normal(pitch, 0.4), 2),
        "habitat": favourite
        if random.random() < 0.6
        else random.choice(["garden", "wood", "hedge"]),
        "candidates": "|".join(np.array(NAMES)[candidates]) if random.random() > 0.03 else "",
        "checked": NAMES[truth] if random.random() < 0.3 else "",
        "species": NAMES[truth],
    }


if __name__ == "__main__":
    random = np.random.default_rng(0)
    rows = [sighting(random, number) for number in range(1, 306)]
    for name, part, columns in (
        ("sightings.csv", rows[:300], list(rows[0])[:7]),
        ("answers.csv", rows[:300], ["id", "species"]),
        ("new.csv", rows[300:], list(rows[0])[:5]),
    ):
        with Path(__file__).with_name(name).open("w", newline="") as file:
            writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
            writer.writeheader()
            writer.writerows(part)
