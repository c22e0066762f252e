"""Tables that several tests share."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
CREDIT = ROOT / "examples" / "credit.csv"
BALLOONS = ROOT / "examples" / "balloons.csv"

TEXTBOOK = {"search": "greedy", "prune": None}

# The 14 days of Quinlan, "Induction of Decision Trees" (1986), a letter for each day.
_DAYS = {
    "outlook": ("ssorrrossrsoor", ["sunny", "overcast", "rain"]),
    "temperature": ("hhhmcccmcmmmhm", ["hot", "mild", "cool"]),
    "humidity": ("hhhhnnnhnnnhnh", ["high", "normal"]),
    "wind": ("wswwwsswwwssws", ["weak", "strong"]),
    "play": ("nnyyynynyyyyyn", ["no", "yes"]),
}
WEATHER = {
    name: [next(word for word in words if word[0] == letter) for letter in letters]
    for name, (letters, words) in _DAYS.items()
}
