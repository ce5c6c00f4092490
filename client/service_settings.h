/* Reads what the user has configured for a service, and only from places that no agent can write. */
#pragma once

#include "schemas/types.h"

typedef struct {
    const Confinement *confinement;
    char **environment;
} SettingsPlaces;

typedef struct {
    TextList values;    /* from the service's variables and files */
    TextList servers;   /* the settings of MCP servers and providers, as text */
    TextList variables; /* the variables that those settings name */
} ServiceSettings;

/*
 * Ignores comments, and servers that are disabled. For a JSON value that is not a string, or is "1" or
 * "true", `values` has its key.
 */
ServiceSettings service_settings_read(const Service *service, const SettingsPlaces *places, Arena *arena);
