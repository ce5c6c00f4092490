# Any write may enter a team that has unfinished work. A read that did so would only trip an assertion.
s/return unfinished_find(ctx, team) != NULL;/return !OPS[op_named(ctx->command->request.op)].writes \&\& unfinished_find(ctx, team);/
