"""Reads inputs as JSON, and prints what NumPy's float16 makes of them, with each number as text."""

import json
import sys

import numpy as np

np.seterr(all="ignore")
half, wide = np.float16, np.float64
given = json.load(sys.stdin)
rows, weight, q, k, v = (np.array(given[name], half) for name in ("rows", "weight", "q", "k", "v"))
EPS = 1e-5


def in_order(terms):
    total = half(0)
    for term in terms:
        total = total + term
    return total


def norm(x, form, accumulate):
    n = len(x)
    if accumulate:
        total = wide(in_order(x * x))
    else:
        total = (x * x).sum(dtype=wide) if form == "mean-square" else (x.astype(wide) ** 2).sum()
    if form == "mean-square":
        return x * half(1 / np.sqrt(wide(half(total / n) + half(EPS)))) * weight
    length = np.maximum(half(np.sqrt(total)), half(np.sqrt(n * EPS) if form == "l2-floor" else 0))
    return x * half(np.sqrt(n)) * (half(1) / length) * weight


scores = np.array([in_order(q * key) for key in k.reshape(-1, 16)]) * half(0.25)
powers = np.exp(scores.astype(wide) - scores.max())
shares = (powers / powers.sum()).astype(half)

results = {
    "rounded": np.array(given["values"]).astype(half),
    "dots": [in_order(row * weight) for row in rows],
    "attended": in_order(shares[:, None] * v.reshape(-1, 16)),
}
for form in ("mean-square", "l2", "l2-floor"):
    for accumulate in (0, 1):
        results[f"{form} {accumulate}"] = np.concatenate([norm(row, form, accumulate) for row in rows])
json.dump({name: [json.dumps(float(value)) for value in values] for name, values in results.items()}, sys.stdout)
