"""The fault run's own record, and the checks that hold the broker's records against it.

The ledger is one file to which the clients, the tasks and the agents append lines, so its order is that in
which things happened. squadbus never reads or writes it.

    adding KEY BATCH BLOCKER   sending TEXT TO         before a request
    added BATCH                sent TEXT               once it is confirmed
    ran KEY RUN                completed KEY RUN       a task began; its agent's completion was confirmed
    refused KEY RUN                                    its agent's completion got an error
    held KEY RUN                                       the run is one more for the lead's unread mail
    shown TEXT TO ID SHIM                              a message was in an agent's prompt

A message's TEXT is STREAM/NUMBER, and a stream sends each after the one before.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field


@dataclass
class Evidence:
    lines: list  # of the ledger, as lists of words
    tasks: list
    messages: list
    events: list
    watched: list  # the events as they were read during the run
    merges: list = field(default_factory=list)  # (what a branch should hold, what it holds)

    def said(self, verb):
        return [line[1:] for line in self.lines if line[0] == verb]

    def count_events(self, kind):
        return Counter(event.get("task") for event in self.events if event["type"] == kind)

    def mail(self):
        return [(message["text"].removeprefix("mail "), message) for message in self.messages
                if message["text"].startswith("mail ")]


def tasks_are_kept(evidence):
    stored = Counter(task["subject"] for task in evidence.tasks)
    confirmed = {batch for batch, in evidence.said("added")}
    batches = defaultdict(set)
    for key, batch, _ in evidence.said("adding"):
        batches[batch].add(stored.pop(key, 0))
    for batch, counts in batches.items():
        if counts != {1} and (counts != {0} or batch in confirmed):
            yield f"the tasks of import {batch} are stored {sorted(counts)} times"
    yield from (f"nobody added task {key}" for key in stored)


def tasks_complete_once(evidence):
    claims, completions = evidence.count_events("task_claimed"), evidence.count_events("task_completed")
    runs, confirmed = defaultdict(list), defaultdict(list)
    for key, run in evidence.said("ran"):
        runs[key].append(run)
    for key, run in evidence.said("completed"):
        confirmed[key].append(run)
    # Mail may come after a completion has failed on a fault, so the error itself need not name it.
    held = (Counter(key for key, _ in evidence.said("held"))
            & Counter(key for key, _ in evidence.said("refused")))
    for task in evidence.tasks:
        key, result = task["subject"], task.get("result", "").strip()
        if task["status"] != "completed" or completions[task["id"]] != 1:
            yield f"task {key} is {task['status']}, and completed {completions[task['id']]} times"
        elif result not in runs[key]:
            yield f"the result of task {key} is from none of its runs"
        if confirmed[key] not in ([], [result]):
            yield f"task {key} has the result {result}, and these were confirmed: {confirmed[key]}"
        if len(runs[key]) > claims[task["id"]] + held[key]:
            yield (f"task {key} ran {len(runs[key])} times under {claims[task['id']]} claims, "
                   f"and was held back {held[key]} times")


def claims_do_not_overlap(evidence):
    state = {}
    for event in evidence.events:
        if event["type"] == "task_claimed" and state.get(event["task"]) not in (None, "task_requeued"):
            yield f"task {event['task']} was claimed after {state[event['task']]}"
        if event["type"] in ("task_claimed", "task_requeued", "task_completed"):
            state[event["task"]] = event["type"]


def blockers_come_first(evidence):
    blockers = {key: blocker for key, _, blocker in evidence.said("adding") if blocker != "-"}
    results = {task["subject"]: task.get("result", "").strip() for task in evidence.tasks}
    begun = set()
    for key, run in evidence.said("ran"):
        begun.add(run)
        if key in blockers and results.get(blockers[key]) not in begun:
            yield f"task {key} ran before the accepted run of {blockers[key]}"


def messages_are_kept_once(evidence):
    stored = Counter(text for text, _ in evidence.mail())
    offered = dict(evidence.said("sending"))
    yield from (f"message {text} is lost" for text, in evidence.said("sent") if not stored[text])
    for text, message in evidence.mail():
        if stored[text] > 1 or offered.get(text) != message["to"]:
            yield f"message {text} for {offered.get(text)} is stored {stored[text]} times for {message['to']}"


def messages_are_read_or_bounce(evidence):
    shown = {(text, to, int(number)) for text, to, number, _ in evidence.said("shown")}
    failed = {event["member"] for event in evidence.events if event["type"] == "member_failed"}
    for text, message in evidence.mail():
        was_shown = (text, message["to"], message["id"]) in shown
        shown.discard((text, message["to"], message["id"]))
        if not (was_shown if message["state"] == "read" else
                message["state"] == "bounced" and message["to"] in failed):
            yield f"message {text} is {message['state']}, and was {'' if was_shown else 'not '}shown"
    yield from (f"{to} was shown {text} under a wrong id, {number}" for text, to, number in shown)


def only_a_crash_repeats_a_message(evidence):
    for (text, to, _, shim), times in Counter(map(tuple, evidence.said("shown"))).items():
        if times > 1:
            yield f"one shim of {to}, {shim}, showed {text} {times} times"


def messages_keep_their_order(evidence):
    """A send that was cut short may still arrive after the next."""
    confirmed = {text for text, in evidence.said("sent")}
    latest = defaultdict(int)
    for text, to, _, shim in evidence.said("shown"):
        stream, number = text.split("/")
        if text in confirmed:
            confirmed.remove(text)
            if int(number) < latest[stream, to]:
                yield f"{to} was first shown {text} after {stream}/{latest[stream, to]}"
            latest[stream, to] = int(number)


def history_stands(evidence):
    if evidence.events[:len(evidence.watched)] != evidence.watched:
        yield "events that were read during the run have changed or are gone"
    if [event["seq"] for event in evidence.events] != list(range(1, len(evidence.events) + 1)):
        yield "the events are not numbered in a row"


def merges_hold_each_change_once(evidence):
    for accepted, merged in evidence.merges:
        if accepted != merged:
            yield f"a branch holds {merged}, and not {accepted}"


CHECKS = (tasks_are_kept, tasks_complete_once, claims_do_not_overlap, blockers_come_first,
          messages_are_kept_once, messages_are_read_or_bounce, only_a_crash_repeats_a_message,
          messages_keep_their_order, history_stands, merges_hold_each_change_once)


def violations(evidence):
    """By the name of the check that found them."""
    return {check.__name__: found for check in CHECKS if (found := list(check(evidence)))}
