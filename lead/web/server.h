/* The web console's server, which the program squadbus-web runs. */
#pragma once

#include "lead/core/lead.h"

/* Prints the address, and serves until a signal ends it. */
bool web_serve(Lead *lead, const WebSettings *settings, GError **error);
