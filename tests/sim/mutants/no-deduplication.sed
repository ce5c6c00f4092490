# A write that was applied before is applied again.
/^ *Reply earlier;/i if (seq <= progress.applied) return true;
