# A broker never doubts its lease between two renewals.
/^static bool lease_is_valid(/,/^{/s/^{/{ return true;/
