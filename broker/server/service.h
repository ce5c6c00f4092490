/* Requests that the rules only admit, because their answers are not in the store. */
#pragma once

#include "broker/server/server.h"

/* Fills in the reply's body. */
bool service_answer(Server *server, const Request *request, Applied *applied, Arena *arena, GError **error);
