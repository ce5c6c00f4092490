/* A lead's comments on the work: added, dropped, listed and handed out at any time. */
#include "tests/sim/chance.h"
#include "tests/sim/models.h"
#include "tests/sim/network.h"

enum {
    MOST_COMMENTS = 12,
    MOST_TASKS = 40,
};

void comments_choose(World *world, const TeamRecords *team, TeamResume *resume)
{
    LIST_EACH (comment, team->comments)
        if (team->tasks.len < MOST_TASKS && percent(world, 70))
            *LIST_PUSH(world->arena, &resume->comments) = comment->id;
    resume->to = resume->comments.len && percent(world, 20) ? any_member(world, team) : NULL;
}

void comments_manage(Actor *actor, const TeamRecords *team)
{
    World *world = actor->world;
    int64_t id = team->team.id, comment = between(world, 1, team->team.comments + 1);
    if (team->comments.len < MOST_COMMENTS && percent(world, 50)) {
        CommentAdd add = {.given.text = new_text(world), .work = any_task(world, team)};
        add.given.place = (CodePlace){any_file(world), .line = between(world, 0, 2)};
        add.given.key = percent(world, 40) ? any_name(world) : NULL;
        add.given.source = percent(world, 30) ? "a forge" : NULL;
        ask(actor, id, OP_COMMENT_ADD, &add, NULL);
    } else if (percent(world, 20)) {
        ask(actor, id, OP_COMMENT_DROP, &(CommentDrop){{&comment, 1, 1}}, NULL);
    } else if (percent(world, 20)) {
        ask(actor, id, OP_LIST_COMMENTS, &(ListComments){.all = percent(world, 50)}, NULL);
    } else {
        TeamResume resume = {0};
        comments_choose(world, team, &resume);
        ask(actor, id, OP_TEAM_RESUME, &resume, NULL);
    }
}
