"""Texts as they come back on forms: with references, dates and typing slips."""

MONTHS = "January February March April May June July August September October November December"


def stamped(text, rng):
    month, day, year = rng.choice(MONTHS.split()), rng.randint(1, 28), rng.randint(2015, 2026)
    return rng.choice(
        [
            f"{text} ref {rng.randrange(10**6)}",
            f"{text} ({day} {month} {year})",
            f"{year}-{rng.randint(1, 12):02}-{day:02} {text}",
            f"#{rng.choice('ABCDEFGH')}{rng.randrange(10**5)}: {text}, received {month} {day}",
        ]
    )


def slipped(text, rng, slips=1):
    for _ in range(slips):
        at, letter = rng.randrange(max(len(text) - 1, 1)), rng.choice("abcdefghijklmnopqrstuvwxyz")
        two = text[at : at + 2]
        typed = rng.choice([two[::-1], two[1:], letter + two, letter + two[1:]])
        text = text[:at] + typed + text[at + 2 :]
    return text


def hurried(text, rng):
    """With about a quarter of the words left out, and two slips."""
    kept = [word for word in text.split() if rng.random() < 0.75]
    return slipped(" ".join(kept) or text, rng, 2)
