# A limit covers every model.
/^static bool covers_model(/,/^{/s/^{/{ return true;/
