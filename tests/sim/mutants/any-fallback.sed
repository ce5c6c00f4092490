# A host allows every fallback.
/^static const char \*why_cannot_switch(/,/^{/s/^{/{ if (after->host_id \&\& !rate_limit_for(ctx, after)) return NULL;/
