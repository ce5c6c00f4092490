/* How many files import a module. It reads each file of the modules' languages once, and runs none. */
#pragma once

#include "lead/compose/choose/file_kinds.h"
#include "lead/compose/choose/tree.h"

/* For each of the files, in their order. 0 for one that is new, or of no known language. */
IntList imports_count(const Tree *tree, const FileKinds *kinds, TextList files);
