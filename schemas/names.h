/* Names of teams, members and roles. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define LEAD_NAME "lead"
/* The sender of bounces and notices. */
#define SYSTEM_NAME "squadbus"
/* An agent whose question got no answer begins a line of its result with this, and the report shows it. */
#define ASSUMPTION_MARK "Assumed:"

bool name_check(const char *name, GError **error);
/* As name_check, and refuses the reserved names. */
bool name_check_unreserved(const char *name, GError **error);
/* As name_check_unreserved, and refuses SYSTEM_NAME too. */
bool name_check_for_member(const char *name, GError **error);

/* The form in which names are compared. The caller frees it. */
char *name_fold(const char *name);
/* Returns false if either name is NULL. */
bool name_equal(const char *a, const char *b);
bool name_is_lead(const char *name);
