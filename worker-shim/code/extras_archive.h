/*
 * Extras as one file, to send to another host: their list as a line of JSON, and then each LFS file and two
 * of git's packs, each after a line with its size.
 */
#pragma once

#include "worker-shim/code/extras.h"

/* For a mirror that has the base, and what `earlier` lists. */
bool extras_write(const Git *mirror, const char *path, const Extras *extras, const char *base,
                  const Extras *earlier, GError **error);
/* An archive that an agent's work came with is `checked`, and may hold only files of Git LFS. */
bool extras_take(const Git *mirror, const char *path, bool checked, Extras *extras, GError **error);
