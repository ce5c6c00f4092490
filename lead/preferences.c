#include "lead/preferences.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

const OptionGroup TEAM_OPTIONS = {.title = "The team", .record = &TEAM_SETTINGS_TYPE};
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
    static const char *const YES[] = {"y", "yes", NULL};
    g_autofree char *shown = text_for_terminal(question), *line = NULL;
    size_t size = 0;
    fprintf(stderr, "%s [y/N] ", shown);
    if (getline(&line, &size, stdin) < 0) {
        fputc('\n', stderr);
        return false;
    }
    g_autofree char *answer = g_ascii_strdown(g_strstrip(line), -1);
    return g_strv_contains(YES, answer);
}

Trust preferences_trust(const Invocation *lead)
{
    return (Trust){
        .repository = repository_find(lead->directory, lead->arena),
        .home = lead->home,
        .confirm = user_can_be_asked() ? user_confirms : NULL,
    };
}
