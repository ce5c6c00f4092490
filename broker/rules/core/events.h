/*
 * A team's log of events. Messages cause most events, so theirs are not stored one by one. The receipts that
 * one request gives share a row, and `message_sent` has no row at all: each `seq` that no row covers stands
 * for the next message.
 */
#pragma once

#include "broker/rules/core/records.h"

/* Gives a new message its id and its event. */
int64_t event_add_message(Context *ctx);
/* Adds an event like this one for each of the messages. It wakes only those who wait for TOPIC_ACTIVITY. */
void event_add_receipts(Context *ctx, Event event, IntList messages);

/* Appends the events after `after`, until the page is full. Returns whether more are left. */
bool events_read(Context *ctx, int64_t after, Page *page, EventList *events);
