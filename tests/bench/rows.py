"""What each row measures, and its target. docs/benchmarks.md explains the method."""

import json
import os
import re
import shutil
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from origin import Origin
from servers import BODY, beanstalkd, expect, real_squad, redis, squadbus, squadbus_on_postgres
from squad import wait_for
from teams import Native, Ours, run_job

MB = 1e6
BEAT_MILLISECONDS = 10000  # a third of the default lease
CHECKPOINT_SECONDS = 2.5  # by then the store has all that setting up wrote
TUNNEL = "curl -sf --noproxy '' --proxytunnel"  # as for HTTPS; with no proxy set, it goes directly
LATENESS = "/usr/bin/python3 -c 'import sys, time; print(*[time.time() - float(sent) for sent in sys.stdin])'"


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: float  # of each round of messages
    tasks: int  # of each round of claims
    commands: int  # whole processes in each round
    idle_seconds: float
    pace: float = 1  # of the commands and pauses in a team's job
    scale: float = 1  # of the sizes that the targets name
    team_size: float = 1  # of the largest teams, besides `scale`

    def scaled(self, size):
        return max(2, round(size * self.scale))


def alternate(rounds, *sides):
    """Each side's figures. They take turns, and turns at going first."""
    figures = {side: [] for side in sides}
    for number in range(rounds):
        for side in sides[::-1] if number % 2 else sides:
            figures[side].append(side())
    return list(figures.values())


def interleave(rounds, *sides):
    return [median(figures) for figures in alternate(rounds, *sides)]


def at_most(factor, unit, against, ours, peer, detail=""):
    return {"ours": ours, "peer": peer, "ratio": ours / peer, "met": ours <= factor * peer, "unit": unit,
            "against": against, "target": f"at most {factor}×", "detail": detail}


def at_least(factor, unit, against, ours, peer, detail):
    return {**at_most(factor, unit, against, ours, peer, detail), "met": ours >= factor * peer,
            "target": f"at least {factor}×"}


def rate(done):
    return done["count"] / done["seconds"]


def milliseconds(squad, *argv):
    """From the start of a process to its end."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(argv[0], argv, squad.env, file_actions=quiet), 0)
    elapsed = time.perf_counter() - start
    expect(status, 0, f"the wait status of {argv[0]}")
    return elapsed * 1000


def lead_milliseconds(squad, *words):
    return milliseconds(squad, squad.bin / "lead", *words, "--team", "t")


def compare_messages(build, effort, pairs, in_flight, figure):
    with squadbus(build, 2 * pairs) as ours, redis(build, pairs) as peer:
        figures = interleave(effort.rounds, lambda: figure(ours.messages(pairs, in_flight, effort.seconds)),
                             lambda: figure(peer.messages(pairs, in_flight, effort.seconds)))
    return *figures, ours.commit_profile()


def latency(build, effort):
    return at_most(1.5, "µs", "Redis", *compare_messages(build, effort, 1, 1, lambda done: done["median_us"]))


def fan(build, effort):
    return at_least(0.55, "messages/s", "Redis", *compare_messages(build, effort, effort.scaled(64), 1, rate))


def pipelined(build, effort):
    return at_least(1.2, "messages/s", "Redis", *compare_messages(build, effort, effort.scaled(64), 32, rate))


def drain(server, effort):
    server.add_tasks(effort.tasks)
    return rate(server.claims(16, effort.tasks))


def claims(build, effort):
    with squadbus(build, 16) as ours, beanstalkd(build) as peer:
        rates = interleave(effort.rounds, lambda: drain(ours, effort), lambda: drain(peer, effort))
    return at_least(2, "tasks/s", "beanstalkd", *rates, ours.commit_profile())


def database(build, effort):
    """The loads of the four rows above, on a broker with PostgreSQL and on a single broker."""
    def messages(pairs, in_flight):
        return 2 * pairs, "messages/s", lambda server: rate(server.messages(pairs, in_flight, effort.seconds))

    def compare(name, workers, unit, load):
        with squadbus_on_postgres(build, workers) as ours, squadbus(build, workers) as single:
            rates = interleave(effort.rounds, lambda: load(ours), lambda: load(single))
        result = at_least(0.5, unit, "no database", *rates, ours.commit_profile())
        return {"row": f"database {name}", **result}

    return [compare("latency", *messages(1, 1)), compare("fan", *messages(effort.scaled(64), 1)),
            compare("pipelined", *messages(effort.scaled(64), 32)),
            compare("claims", 16, "tasks/s", lambda server: drain(server, effort))]


def chain(build, effort):
    length = effort.scaled(200)
    with real_squad(build) as squad:
        tasks, makefile = squad.work / "chain.jsonl", squad.work / "Makefile"
        links = [(f"t{number}", [f"t{number - 1}"] * (number > 0)) for number in range(length)]
        tasks.write_text("\n".join(json.dumps(dict(subject=key, key=key, command="true", after=after))
                                   for key, after in links))
        makefile.write_text("".join(f"{key}: {' '.join(after)}\n\ttrue\n" for key, after in reversed(links)))
        squad.team()
        squad.shell("one")
        squad.shell("two")
        times = interleave(
            effort.rounds,
            lambda: lead_milliseconds(squad, "task", "import", tasks) + lead_milliseconds(squad, "wait"),
            lambda: milliseconds(squad, shutil.which("make"), "-j2", "-C", squad.work))
        ran = [task for task in squad.json("task", "list", "--status", "completed") if task["exit_code"] == 0]
        expect(len(ran), length * effort.rounds, "commands that ran")
    return at_most(2, "ms", "make", *times)


def oneshot(build, effort):
    count = effort.rounds * effort.commands
    with squadbus(build, 1) as ours, redis(build, 1) as peer:
        times = interleave(count, lambda: lead_milliseconds(ours.squad, "send", "w0", BODY),
                           lambda: milliseconds(ours.squad, *peer.cli, "XADD", "s0", "*", "b", BODY))
        expect([ours.record()["messages"], peer.stored_messages()], [count, count], "messages stored")
    return at_most(2, "ms", "redis-cli", *times)


def growth(build, effort):
    """The figures are those of whichever of the three has slowed the most."""
    few, many = effort.scaled(1000), effort.scaled(100000)
    measures = {
        "claim": lambda server: server.claims(1, few // 2 // effort.rounds)["median_us"],
        "send": lambda server: server.messages(1, 1, effort.seconds / 4)["median_us"],
        "status": lambda server: 1000 * median(lead_milliseconds(server.squad, "status")
                                               for _ in range(effort.commands // 2)),
    }
    with squadbus(build, 2) as large, squadbus(build, 2) as small:
        large.add_tasks(many)
        small.add_tasks(few)
        times = {name: interleave(effort.rounds, lambda: measure(large), lambda: measure(small))
                 for name, measure in measures.items()}
    ratios = {name: ours / peer for name, (ours, peer) in times.items()}
    return at_most(1.5, "µs", f"{few:,} tasks", *times[max(ratios, key=ratios.get)],
                   ", ".join(f"{name} {ratio:.2f}×" for name, ratio in ratios.items()))


def proc_number(pid, file, name):
    return int(re.search(rf"^{name}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)[1])


def cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def idle(build, effort):
    workers = effort.scaled(1000)
    with squadbus(build, workers) as ours:
        pid = ours.squad.broker_pid()

        def used():
            commits = ours.team.lead.call("broker_status")["commits"]
            return time.monotonic(), cpu_seconds(pid), proc_number(pid, "io", "write_bytes"), commits

        duration = int((CHECKPOINT_SECONDS + effort.idle_seconds) * 1000)
        with ours.start_load("idle", workers, BEAT_MILLISECONDS, duration) as output:
            expect(output.readline(), "connected\n", "the load generator's first line")
            time.sleep(CHECKPOINT_SECONDS)
            before = used()
            time.sleep(effort.idle_seconds / 2)
            memory = proc_number(pid, "status", "VmRSS") * 1024 / MB
            time.sleep(effort.idle_seconds / 2)
            seconds, cpu, written, commits = (now - then for now, then in zip(used(), before))
        expect([peer["state"] for peer in ours.squad.json("peers")].count("idle"), workers, "idle workers")
    share = 100 * cpu / seconds
    return {**at_most(1, "% of a core", "the limit", share, 1), "target": "under 1 % and 150 MB; no writes",
            "met": share < 1 and memory < 150 and not written and not commits,
            "detail": f"{memory:.0f} MB, {commits} commits and {written} bytes written in {seconds:.0f} s"}


def shim(build, effort):
    count = effort.scaled(100)
    with real_squad(build) as squad, Origin() as origin:
        squad.team("--max-workers", str(count), "--sandbox-network", origin.grant)
        for number in range(count):
            squad.agent(f"w{number}", f"curl -sf --noproxy '' {origin.url}/bytes/{int(MB)} -o /dev/null")
            squad.add("Fetch", "--owner", f"w{number}")
        squad.lead("wait")
        shims = [member["pid"] for member in squad.json("peers") if member["state"] == "idle"]
        expect(len(shims), count, "idle shims")
        size = mean(proc_number(pid, "smaps_rollup", "Pss") for pid in shims) * 1024 / MB
    return {**at_most(1, "MB", "the limit", size, 2), "met": size < 2, "target": "under 2 MB"}


@contextmanager
def closed_and_open(build):
    """A server, and a team whose members `closed` and `open` differ only in their network."""
    with real_squad(build) as squad, Origin() as origin:
        squad.team()
        for name, grant in (("closed", origin.grant), ("open", "open")):
            squad.shell(name, "--sandbox", "bubblewrap", "--sandbox-network", grant)
        yield squad, origin


def output_of(squad, member, command):
    task = squad.add("Measure", "--owner", member, "--command", command)
    return squad.json("wait", task)["tasks"][0]["result"]


def compare_networks(build, effort, figure):
    with closed_and_open(build) as (squad, origin):
        return interleave(effort.rounds, lambda: figure(squad, "closed", origin.url),
                          lambda: figure(squad, "open", origin.url))


def download(build, effort):
    size = effort.scaled(1000) * int(MB)

    def megabytes_a_second(squad, member, url):
        said = output_of(squad, member, f"{TUNNEL} -o /dev/null -w '%{{size_download}} %{{speed_download}}' "
                                        f"{url}/bytes/{size}").split()
        expect(int(said[0]), size, "bytes downloaded")
        return float(said[1]) / MB

    return at_least(0.5, "MB/s", "direct", *compare_networks(build, effort, megabytes_a_second), "")


def stream(build, effort):
    count = effort.scaled(200)

    def microseconds_late(squad, member, url):
        delays = output_of(squad, member, f"{TUNNEL} -N {url}/events/{count} | {LATENESS}").split()
        expect(len(delays), count, "events received")
        return median(map(float, delays)) * 1e6

    ours, direct = compare_networks(build, effort, microseconds_late)
    return {**at_most(1, "µs", "direct", ours, direct), "met": ours < direct + 1000,
            "target": "under 1 ms more"}


def reader(build, effort):
    with closed_and_open(build) as (squad, origin):
        output_of(squad, "closed", f"{TUNNEL} -o /dev/null {origin.url}/bytes/{int(MB)}")
        pid = squad.member("closed")["pid"]
        sizes = [proc_number(pid, "status", "RssAnon") * 1024 / MB]
        task = squad.add("Read slowly", "--owner", "closed", "--command",
                         f"{TUNNEL} --limit-rate 100k --max-time {1 + effort.seconds} -o slow "
                         f"{origin.url}/bytes/{10**12}; [ $? = 28 ]")
        wait_for((squad.work / "slow").exists, "the download to begin")
        while (status := squad.task(task)["status"]) in ("pending", "in_progress"):
            sizes.append(proc_number(pid, "status", "RssAnon") * 1024 / MB)
        expect(status, "completed", "the slow download")
    return at_most(1.1, "MB", "before", max(sizes), sizes[0])


def launch(build, effort):
    def milliseconds_each(squad, member, _):
        tasks = squad.work / "tasks.jsonl"
        line = json.dumps(dict(subject="Start", command="true", owner=member))
        tasks.write_text(f"{line}\n" * effort.commands)
        spent = lead_milliseconds(squad, "task", "import", tasks) + lead_milliseconds(squad, "wait")
        return spent / effort.commands

    ours, direct = compare_networks(build, effort, milliseconds_each)
    return {**at_most(1, "ms", "open", ours, direct), "met": ours < direct + 20, "target": "under 20 ms more"}


def teams(build, effort):
    """A line for each measure. Both sides' models think for the same times."""
    def rounds_of(side):
        seeds = iter(range(effort.rounds))
        return lambda: run_job(build, side, next(seeds), effort.pace)

    runs = alternate(effort.rounds, rounds_of(Ours()), rounds_of(Native()))
    ours, peer = ({name: median(run[name] for run in side) for name in side[0]} for side in runs)
    late = max(run["late_steps"] for run in runs[0])

    def line(name, factor, unit, detail="", **target):
        return {**at_most(factor, unit, "Claude Code", ours[name], peer[name], detail), **target,
                "row": f"teams {name}"}

    return [
        line("idle", 0.25, "ms"),
        line("busy", 1, "ms", f"{late} steps late, beside {peer['late_steps']:.0f}", met=not late,
             target="at its next step"),
        line("start", 1.5, "ms"),
        line("first", 1, "kB", met=ours["first"] <= peer["first"] + 8, target="at most 8 kB more"),
        line("bytes", 0.75, "MB", f"{ours['requests']:.0f} requests, beside {peer['requests']:.0f}"),
        line("memory", 1, "MB", target="none", met=None),
    ]


ROWS = {row.__name__: row for row in (latency, fan, pipelined, claims, chain, oneshot, growth, idle, shim,
                                      download, stream, reader, launch, database, teams)}
