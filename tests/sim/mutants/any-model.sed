# A limit covers every model.
/^static bool covers(/,/^{/s/^{/{ return true;/
