"""Runs a fault run or the soak, and prints its figures. See docs/fault-testing.md."""

import argparse
import dataclasses
import random
import sys
import time

from failover import FailoverSize, FailoverStorm
from night import Night
from rig import own_squad
from soak import Soak
from storm import Size, Storm

SHOWN = 10
STORMS = {
    "storm": (Storm, Size, "kills, link cuts and disk faults during work"),
    "failover": (FailoverStorm, FailoverSize, "three brokers and their database fail; needs root"),
}


def run_storm(squad, options):
    print(f"seed: {options.seed}", flush=True)
    size = options.size(*(getattr(options, field.name) for field in dataclasses.fields(options.size)))
    storm = options.storm(squad, size, options.seed)
    evidence = storm.run()
    for name, figure in storm.figures(evidence).items():
        print(f"{name}: {figure}")
    for causes in storm.work.resumed:
        print(f"resumed after: {causes}")
    return [f"{check}: {line}" for check, seen in storm.violations(evidence).items()
            for line in seen[:SHOWN]]


def run_soak(squad, options):
    soak = Soak(squad, options.hours)
    soak.run(max(options.rounds, 3))
    for (whose, what), peaks in soak.peaks().items():
        print(f"{whose} {what}: {peaks}")
    return [f"the {whose}'s {what} grew: {peaks}" for (whose, what), peaks in soak.growth().items()]


def run_night(squad, options):
    print(f"seed: {options.seed}", flush=True)
    night = Night(squad, options.items, options.kills, options.seed)
    failures = night.run()
    for name, figure in night.figures().items():
        print(f"{name}: {figure}")
    return failures[:SHOWN]


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main():
    parser = argparse.ArgumentParser(prog="tests/faults/run", description=__doc__)
    commands = parser.add_subparsers(required=True)
    for name, (kind, sizes, summary) in STORMS.items():
        storm = commands.add_parser(name, help=summary)
        storm.set_defaults(run=run_storm, storm=kind, size=sizes)
        storm.add_argument("--seed", type=int, default=random.randrange(10**6), help="(random)")
        for size in dataclasses.fields(sizes):
            storm.add_argument(f"--{size.name}", type=positive, default=size.default, help="(%(default)s)")
    soak = commands.add_parser("soak", help="teams created, run and purged")
    soak.set_defaults(run=run_soak)
    soak.add_argument("--rounds", type=positive, default=90, help="of two teams (%(default)s)")
    soak.add_argument("--hours", type=positive, default=4, help="that pass after each (%(default)s)")
    night = commands.add_parser("backlog", help="a backlog on three hosts, with kills and the user's commits")
    night.set_defaults(run=run_night)
    night.add_argument("--seed", type=int, default=random.randrange(10**6), help="(random)")
    night.add_argument("--items", type=positive, default=50, help="(%(default)s)")
    night.add_argument("--kills", type=positive, default=5, help="of each of the two (%(default)s)")
    options = parser.parse_args()

    began = time.monotonic()
    with own_squad() as squad:
        failures = options.run(squad, options)
        print(f"seconds: {time.monotonic() - began:.0f}")
        if failures:
            sys.exit("\n".join(failures))
    print("Every check passed.")


if __name__ == "__main__":
    main()
