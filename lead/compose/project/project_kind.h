/* Telling from a project's files how it is set up and tested. */
#pragma once

#include "lead/compose/project/project.h"

/*
 * The test command and setup of the base, and the file that they come from. A directory with no tests of its
 * own gets those of the nearest folder above it. `kind->gate` stays NULL if none is recognised.
 */
bool project_recognise(const Project *project, ProjectKind *kind, GError **error);
