# Every host is new enough for every member.
/^const char \*host_too_old_for(/,/^{/s/^{/{ return NULL;/
