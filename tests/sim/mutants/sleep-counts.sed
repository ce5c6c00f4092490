# Time in which the broker did not run counts against leases.
s/MIN(now - tick->last_tick, LONGEST_TICK_MS)/now - tick->last_tick/
