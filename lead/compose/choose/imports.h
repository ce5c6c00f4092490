/* Counts how many files import a module. Each source file is read once, and none is run. */
#pragma once

#include "lead/compose/choose/file_kinds.h"
#include "lead/compose/choose/tree.h"

/* Returns a count for each file, in order. The count is 0 for a new file, or one in an unknown language. */
IntList imports_count(const Tree *tree, const FileKinds *kinds, TextList files);
