/* Only a person widens a team's network, and the lead hears of each refused host once. */
#include "base/text_list.h"
#include "tests/sim/checks.h"

static void check_refusals(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const NetworkRefused *request = change_request(change, after, OP_NETWORK_REFUSED);
    TextList had = before->team.refused, has = after->team.refused;
    bool is_news =
        request && !text_list_has(had, request->host) && !text_list_has(after->team.allowed, request->host);
    REQUIRE(change->world, change_request(change, after, OP_NETWORK_ALLOW) || has.len == had.len + is_news,
            "a team had %zu refused hosts, and has %zu", had.len, has.len);
    REQUIRE(change->world, !request || after->team.messages == before->team.messages + is_news,
            "the lead was not told exactly once of a refused host");
    LIST_EACH (host, has)
        REQUIRE(change->world, !text_list_has(after->team.allowed, *host), "%s is both allowed and refused",
                *host);
}

void check_network_changes(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    check_refusals(change, before, after);
    if (after->team.allowed.len == before->team.allowed.len)
        return;
    REQUIRE(change->world, change_is_by_person(change) && change_request(change, after, OP_NETWORK_ALLOW),
            "P8: the allowed hosts changed, and no person had asked for that");
    LIST_EACH (member, before->members)
        REQUIRE(change->world, is_gone(member) || member_in(after, member->id)->revision > member->revision,
                "the shim of %s is not told of an allowed host", member->spec.name);
}
