"""Simulated traffic in hourly slots, and both ways to complete it."""

import numpy as np

import telemon
from telemon.evaluation.network import Network

HOUR, DAY = 3600, 24
START = 1_768_435_200  # a midnight
NETWORK = Network(sites=9, slot_seconds=HOUR)
PAIRS = NETWORK.pairs
ORIGIN, DESTINATION = np.array(PAIRS).T


def traffic(days, network=NETWORK):
    return np.array([network.truth(START + slot * HOUR) for slot in range(days * DAY)])


def sampled(truth, share=0.3, seed=0):
    return np.where(np.random.default_rng(seed).random(truth.shape) < share, truth, np.nan)


def feed(monitor, seen, first=0):
    slots = [monitor.step(START + (first + n) * HOUR, row) for n, row in enumerate(seen)]
    fields = ("start", "value", "low", "high", "state")
    return telemon.Completion(*(np.array([getattr(slot, f) for slot in slots]) for f in fields))


def live(seen, pairs=PAIRS, **options):
    return feed(telemon.Monitor(pairs, HOUR, **options), seen)


def settled(seen, pairs=PAIRS, **options):
    return telemon.complete(seen, pairs, HOUR, START, **options)


def last_value(seen):
    newest = np.maximum.accumulate(np.where(np.isnan(seen), 0, np.arange(len(seen))[:, None]))
    return np.take_along_axis(seen, newest, axis=0)


def nmae(estimate, truth, cells):
    return np.abs(estimate - truth)[cells].sum() / truth[cells].sum()


def hidden_since(seen, slot):
    return np.isnan(seen) & (np.arange(len(seen)) >= slot)[:, None]


def coverage(result, truth, cells):
    return np.mean(((result.low <= truth) & (truth <= result.high))[cells])
