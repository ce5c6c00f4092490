/* The machine's actions that concern the agent's turns, from the prompt to the report of the outcome. */
#pragma once

#include "worker-shim/worker/shim.h"

void turn_start_agent(Shim *shim);
void turn_begin(Shim *shim);
void turn_upload(Shim *shim);
void turn_run_checks(Shim *shim);
void turn_report_end(Shim *shim);
void turn_run_idle_hooks(Shim *shim);

void turn_record_clear(TurnRecord *record);
