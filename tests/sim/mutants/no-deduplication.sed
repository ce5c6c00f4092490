# A write that was applied before is applied again.
/^ *ClientProgress progress = /a if (seq <= progress.applied) return true;
