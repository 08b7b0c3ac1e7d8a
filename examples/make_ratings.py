"""Writes ratings.csv: synthetic, with 15 Obscure accounts (301 to 315) that push three items."""

import shilltest

genuine = shilltest.synthetic_ratings(300, 250, 10_000)
profiles = shilltest.attacks.Obscure().generate(genuine, targets=[42, 77, 120], size=0.05)
poisoned = shilltest.inject(genuine, profiles).sort_values("timestamp", kind="stable")
shilltest.write_ratings(poisoned, "ratings.csv")
