# A successor starts without adding the entry that fences the old broker out.
/^static bool write_fence(/,/^{/s/^{/{ return true;/
