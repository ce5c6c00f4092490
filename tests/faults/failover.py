"""The storm with three brokers on PostgreSQL. The active broker fails often, as does the database."""

import signal
import time
from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from brokers import Broker, Brokers
from ledger import violations
from squad import wait_for
from storm import Trial
from witness import Roaming, Witness, brokers_take_turns, started_context
from workload import HOSTS

PULSE = "pulse"
# Each fault of the active broker, with what undoes it.
BROKER_FAULTS = {
    "lost machines": (Broker.vanish, lambda broker: (broker.heal(), broker.launch())),
    "kills": (Broker.kill, Broker.launch),
    "pauses": (lambda broker: broker.signal(signal.SIGSTOP), lambda broker: broker.signal(signal.SIGCONT)),
    "cuts from the database": (Broker.cut_from_database, Broker.heal),
    "cuts from the hosts": (Broker.cut_from_hosts, Broker.heal),
    "stops": (lambda broker: broker.own.lead("broker", "stop"), Broker.launch),
}
DATABASE_FAULTS = {
    "database failovers": Brokers.fail_database_over,
    "database crashes": lambda network: network.database.restart("immediate"),
    "database restarts": lambda network: network.database.restart(),
}


@dataclass
class FailoverSize:
    failovers: int = 100
    outages: int = 21
    tasks: int = 5000
    messages: int = 50000
    teams: int = 10

    def faults(self):
        return self.failovers + self.outages


class FailoverStorm(Trial):
    def __init__(self, squad, size, seed):
        self.witnesses = []
        self.gaps = defaultdict(list)  # by fault: the seconds until a new task had run
        super().__init__(squad, size, seed, self.connect, [])
        self.network = Brokers(squad)

    def connect(self, team):
        return Roaming(self.squad, self.context, [broker.address for broker in self.network.servers], team)

    def prepare(self):
        self.network.start(3)
        self.network.replica.follow(self.network.database)
        self.context = self.network.hub.call(started_context)
        self.machines = [self.network.host(name) for name in HOSTS[1:]]
        self.squad.team(name=PULSE)
        self.squad.shell("sh", "--team", PULSE, "--hosts", HOSTS[1])

    def take_care(self):
        super().take_care()
        for machine in self.machines:
            assert machine.daemon.poll() is None, machine.said()
        for witness in self.witnesses:
            assert not witness.failure, witness.failure
        # Two active brokers may stall the work, so this check does not wait for the end.
        overlap = next(brokers_take_turns(self.answers()), None)
        assert not overlap, overlap

    def run_one_task(self):
        """A new `lead` and a shim that was waiting must both find the active broker."""
        add = ("task", "add", "Pulse", "--command", "true", "--team", PULSE)
        self.until(lambda: self.work.lead(*add) == 0, "a task to be added")
        self.until(lambda: self.work.lead("wait", "--team", PULSE) == 0, "the task to run")

    def timed(self, name, fault):
        began = time.monotonic()
        fault()
        self.run_one_task()
        self.gaps[name].append(time.monotonic() - began)
        self.faults[name] += 1

    def fail_broker(self, name):
        fault, repair = BROKER_FAULTS[name]
        broker = self.network.active()
        self.timed(name, lambda: fault(broker))
        assert self.network.active() is not broker, f"{broker.name} is still active after one of the {name}"
        repair(broker)
        # The next fault often finds this broker still catching up.
        time.sleep(self.random.uniform(0, 1))

    def fail_database(self, name):
        self.timed(name, lambda: DATABASE_FAULTS[name](self.network))
        if not self.network.replica.server:
            self.network.replica.follow(self.network.database)
        wait_for(self.network.database.has_synchronous_replica, "the replica")

    def rage(self, show):
        self.witnesses = [Witness(self.squad, self.context, broker) for broker in self.network.servers]
        for witness in self.witnesses:
            witness.start()
        plan = [(fail, list(names)[number % len(names)])
                for fail, names, count in ((self.fail_broker, BROKER_FAULTS, self.size.failovers),
                                           (self.fail_database, DATABASE_FAULTS, self.size.outages))
                for number in range(count)]
        self.random.shuffle(plan)
        for number, (fail, name) in enumerate(plan, 1):
            self.work.progress = number / len(plan)
            time.sleep(self.random.uniform(0, 0.2))
            fail(name)
            self.keep_pace(number, lambda line: show(f"{line}; {name}: {self.gaps[name][-1]:.1f} s"))
        self.end_witnesses()

    def end_witnesses(self):
        for witness in self.witnesses:
            witness.is_over.set()
            witness.join()

    def check_the_end(self):
        self.squad.lead("stop", "--team", PULSE, "--force")
        for broker in self.network.servers:
            broker.own.lead("broker", "check")
        wait_for(lambda: self.states() == [("active", 0), ("standby", 0), ("standby", 0)], "all to catch up")

    def states(self):
        return [(broker["role"], broker["lag"]) for broker in self.squad.json("broker", "status")["brokers"]]

    def close(self):
        self.end_witnesses()
        self.network.close()

    def answers(self):
        return [answer for witness in self.witnesses for answer in witness.answers]

    def violations(self, evidence):
        """Nothing but brokers and the database failed, so no member may have lost its task."""
        lost = [f"{event['type']}: {event}" for event in evidence.events
                if event["type"] in ("member_lost", "task_requeued")]
        more = {"brokers_take_turns": list(brokers_take_turns(self.answers())), "no_claim_is_lost": lost}
        return {**violations(evidence), **{check: found for check, found in more.items() if found}}

    def figures(self, evidence):
        gaps = {f"seconds after {name}": f"median {median(gaps):.1f}, longest {max(gaps):.1f}"
                for name, gaps in sorted(self.gaps.items())}
        return {**super().figures(evidence), "answers to witnesses": len(self.answers()), **gaps}
