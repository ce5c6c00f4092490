/* What a report says of code: the reviews, the merge with its gates, and the branches. */
#pragma once

#include "lead/core/lead.h"

typedef struct CodeSection CodeSection;

/* The report's gates must be filled in already. */
CodeSection *code_section_new(Lead *lead, Report *report);
void code_section_free(CodeSection *section);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeSection, code_section_free)

/* Call this for each task, in the order of their ids. A task need not have its result. */
bool code_section_add_task(CodeSection *section, const Task *task, GError **error);
/* Also brings the team's branches to the user's repository. */
bool code_section_finish(CodeSection *section, const TeamView *team, GError **error);
