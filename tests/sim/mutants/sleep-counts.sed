# Time in which the broker did not run counts against leases.
s/MIN(now - tick->last_tick, MAX_TICK_MS)/now - tick->last_tick/
