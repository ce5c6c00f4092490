# Any command may enter a team that has unfinished work.
s/return unfinished_find(ctx, team) != NULL;/return false;/
