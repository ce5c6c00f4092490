# Time in which the broker did not run counts against leases.
s/MIN(now - ticker->last_tick, LONGEST_TICK_MS)/now - ticker->last_tick/
