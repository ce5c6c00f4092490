/* Reading what the user has configured for a service, from places that no agent can write. */
#pragma once

#include "schemas/types.h"

typedef struct {
    const Confinement *confinement;
    char **environment;
} SettingsPlaces;

/* The values that its variables and files hold. Of a JSON value that is no text, or is "1", its key. */
TextList host_settings_read(const Service *service, const SettingsPlaces *places, Arena *arena);
