/*
 * The large work that the server does a slice at a time, between its batches: it stores the tasks of large
 * requests, repeats requests that make long searches, and runs the teams' unfinished work. See
 * broker/rules/slices.h.
 */
#pragma once

#include "broker/server/server.h"

/*
 * Takes over a request that needs another try or, if the `frames` that hold its body are given, a task
 * reader. Returns false if the client has another such request under way.
 */
bool slices_add_request(Server *server, const Peer *peer, const Command *command, GPtrArray *frames);
/* Forgets those requests. Their clients send them again, and their stored parts are deleted later. */
void slices_drop_requests(Server *server);

bool slices_are_due(const Server *server);
/* Does one slice of each kind of work. The requests take turns, and so do the teams. */
void slices_run(Server *server);
