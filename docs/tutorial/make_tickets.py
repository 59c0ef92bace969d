"""Writes the tutorial's support tickets. The texts and the models' votes are all simulated."""

from pathlib import Path

import numpy as np
import pandas as pd

SENTENCES = {
    "billing": [
        "I was charged twice for the {item}.",
        "The invoice for my {item} shows the wrong amount.",
        "Why did my card pay more than the {item} costs?",
        "The discount on the {item} is missing from my bill.",
    ],
    "delivery": [
        "My {item} has still not arrived.",
        "The tracking page for the {item} has not changed in days.",
        "The courier left the {item} at the wrong door.",
        "Can the {item} go to another address?",
    ],
    "returns": [
        "I would like to send the {item} back.",
        "The {item} came broken, and I want another.",
        "Where do I get a return label for the {item}?",
        "The {item} is not what I ordered.",
    ],
    "account": [
        "I cannot log in to see my order of the {item}.",
        "My password was reset after I bought the {item}.",
        "Please change the email on my order of the {item}.",
    ],
    "fraud": [
        "I never ordered the {item} that is on my card.",
        "Someone else bought a {item} in my name.",
    ],
}
SHARES = [0.3, 0.3, 0.22, 0.14, 0.04]
MISTAKEN_FOR = [2, 2, 1, 0, 0]
ITEMS = ["kettle", "lamp", "desk", "jacket", "printer", "tent", "blender", "rug", "kite", "heater"]
OPENINGS = ["", "Hello.", "Good morning.", "Second message!", "Sorry to bother you."]
CLOSINGS = ["", "Thanks.", "Please help.", "This is urgent.", "What can I do?"]
SLIPS = {"model_large": 0.04, "model_medium": 0.09, "model_small": 0.16, "model_tiny": 0.35}
TWO_TOPICS = 0.22

random = np.random.default_rng(0)
names = list(SENTENCES)


def ticket():
    """Its text and votes, and its true team. A second topic misleads all models alike."""
    team = random.choice(len(names), p=SHARES)
    topics = [team]
    if random.random() < TWO_TOPICS:
        topics.append(random.choice(len(names), p=SHARES))
    item = random.choice(ITEMS)
    sentences = [random.choice(SENTENCES[names[each]]).format(item=item) for each in topics]
    parts = [random.choice(OPENINGS), *random.permutation(sentences), random.choice(CLOSINGS)]
    row = {"text": " ".join(filter(None, parts))}

    impression = random.choice(topics)
    for model, slip in SLIPS.items():
        vote = impression if random.random() < 0.6 else random.choice(topics)
        if random.random() < slip:
            vote = random.choice([MISTAKEN_FOR[vote], random.integers(len(names))])
        row[model] = names[vote]
    return row | {"team": names[team]}


folder = Path(__file__).parent
tickets = pd.DataFrame([ticket() for _ in range(2200)])
tickets.index = pd.Index([f"T{number:04}" for number in range(1, 2201)], name="id")
tickets[:2000].drop(columns="team").to_csv(folder / "tickets.csv")
tickets[2000:].drop(columns="team").to_csv(folder / "next-week.csv")
tickets[["team"]].to_csv(folder / "teams.csv")
