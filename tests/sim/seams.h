/*
 * The build puts this before each source of broker/server, and before the replica, so that the simulation
 * runs the real server with its own time, main loop and disk faults, and sees every command. router.c is
 * replaced as a whole.
 */
#pragma once

#include "base/clock.h"
#include "base/keypair.h"
#include "base/log.h"
#include "base/signals.h"
#include "broker/rules/migrate.h"
#include "broker/server/peers.h"
#include "broker/store/reserve.h"
#include "broker/store/snapshot.h"

#define SEAM(name) __typeof__(name) sim_##name
SEAM(clock_boot);
SEAM(clock_monotonic);
SEAM(clock_wall);
SEAM(g_main_context_iteration);
SEAM(g_source_remove);
SEAM(g_timeout_add);
SEAM(g_usleep);
SEAM(keypair_generate);
SEAM(keypair_save);
SEAM(log_line);
SEAM(reserve_fill);
SEAM(reserve_release);
SEAM(rules_apply);
SEAM(rules_migrate);
SEAM(signal_watch);
SEAM(snapshot_probe);
SEAM(store_commit);
SEAM(store_open);

#ifdef SIMULATED_SERVER
#define clock_boot sim_clock_boot
#define clock_monotonic sim_clock_monotonic
#define clock_wall sim_clock_wall
#define g_main_context_iteration sim_g_main_context_iteration
#define g_source_remove sim_g_source_remove
#define g_timeout_add sim_g_timeout_add
#define g_usleep sim_g_usleep
#define keypair_generate sim_keypair_generate
#define keypair_save sim_keypair_save
#define log_line sim_log_line
#define reserve_fill sim_reserve_fill
#define reserve_release sim_reserve_release
#define rules_apply sim_rules_apply
#define rules_migrate sim_rules_migrate
#define signal_watch sim_signal_watch
#define snapshot_probe sim_snapshot_probe
#define store_commit sim_store_commit
#define store_open sim_store_open
#endif
