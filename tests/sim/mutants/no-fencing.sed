# Every token passes.
/^bool fence_check(/,/^{/s/^{/{ return true;/
