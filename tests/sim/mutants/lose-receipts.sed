# Of the messages that one receipt names, only the first gets an event.
/^void event_add_receipts(/,/^{/s/^{/{ messages.len = 1;/
