/* The machine's actions that concern the agent's turns, from the prompt to the report of the outcome. */
#pragma once

#include "worker-shim/worker/shim.h"

void turn_begin(Shim *shim);
void turn_remind(Shim *shim);
void turn_ask_status(Shim *shim);
void turn_upload(Shim *shim);
void turn_run_checks(Shim *shim);
void turn_report_end(Shim *shim);
void turn_run_idle_hooks(Shim *shim);

/* The AgentListener calls these, with the shim as its data. */
void turn_on_output(void *data, const char *bytes, size_t size, bool is_answer);
void turn_on_ended(void *data, const TurnReport *report);

void turn_record_clear(TurnRecord *record);
/* Follows every turn, also one that the shim's exit has cut short. */
void turn_set_aside_new_settings(const Shim *shim);
