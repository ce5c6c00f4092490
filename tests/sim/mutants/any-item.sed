# A team may take an item in any state.
s/item->state != BACKLOG_QUEUED || item_view(ctx, id, item).waits_for.len/false/
