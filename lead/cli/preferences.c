#include "lead/cli/preferences.h"

#include <unistd.h>

#include "base/text.h"
#include "lead/cli/question.h"

const OptionGroup TEAM_OPTIONS = {.title = "The team", .record = &TEAM_SETTINGS_TYPE};
const OptionGroup GRANT_OPTIONS = {.title = "The sandbox, besides what the team has", .record = &GRANTS_TYPE};
const OptionGroup MEMBER_OPTIONS = {
    .title = "Agents",
    .record = &MEMBER_SETTINGS_TYPE,
    .omitted = (const char *const[]){"argv", NULL},
};
const OptionGroup MODEL_OPTIONS = {.title = "Models", .record = &MODEL_SETTINGS_TYPE};
const OptionGroup TRUST_OPTIONS = {.title = "The repository", .record = &TRUST_SETTINGS_TYPE};

bool user_can_be_asked(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

bool user_confirms(const char *question)
{
    g_autofree char *shown = text_for_terminal(question), *asked = g_strconcat(shown, " [y/N]", NULL);
    g_autofree char *answer = answer_read(asked);
    return answer && (!g_ascii_strcasecmp(answer, "y") || !g_ascii_strcasecmp(answer, "yes"));
}

Trust preferences_trust(const Invocation *lead)
{
    return (Trust){
        .repository = repository_find(lead->directory, lead->arena),
        .home = lead->home,
        .confirm = user_can_be_asked() ? user_confirms : NULL,
    };
}
