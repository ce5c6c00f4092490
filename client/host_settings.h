/* Reading what the user has configured for a service, from places that no agent can write. */
#pragma once

#include "schemas/types.h"

typedef struct {
    const Confinement *confinement;
    char **environment;
} SettingsPlaces;

typedef struct {
    TextList values;    /* of its variables and files. For a JSON value that is no text, or is "1", its key */
    TextList servers;   /* the text of the settings of its MCP servers and providers */
    TextList variables; /* that those name */
} HostSettings;

/* Comments and servers that are turned off do not count. */
HostSettings host_settings_read(const Service *service, const SettingsPlaces *places, Arena *arena);
