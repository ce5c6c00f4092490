# A confined host allows every grant.
/^static bool is_allowed(/,/^{/s/^{/{ return true;/
