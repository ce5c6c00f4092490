/*
 * Hard links to a repository's object files. They keep the objects from `git gc` while a mirror copies the
 * history. No sandbox may show the links: they include stashes and commits that were amended away, and they
 * are the user's own files.
 */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/*
 * Links the files of the folder `objects` into the new folder `links`. Returns false, and leaves no folder,
 * if the history should be copied at once instead: it is very small or very large, it is on another file
 * system, or a part of it is borrowed from a third repository.
 */
bool object_links_make(const char *objects, const char *links, Arena *arena);
