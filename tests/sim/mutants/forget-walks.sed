# A slice stores none of the walks that it has put off.
s/work->walks = pending->walks;//
