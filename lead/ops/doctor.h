/* Finding out what works on this machine. It starts no broker and no model turn. */
#pragma once

#include "lead/core/lead.h"

/* Returns whether the broker and the settings can be used. A team can do without any other part. */
bool lead_diagnose(Lead *lead, DiagnosisList *diagnoses);
