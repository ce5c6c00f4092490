/* `lead view`: one member's transcript, and a line to write to it. */
#pragma once

#include "lead/core/lead.h"
#include "lead/render/screen.h"

/* Returns when the user leaves, the member has ended or the team is archived. */
bool member_screen_run(Lead *lead, const Screen *screen, const char *name, GError **error);
