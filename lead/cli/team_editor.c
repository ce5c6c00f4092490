#include "lead/cli/team_editor.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/program.h"
#include "base/template.h"
#include "base/text.h"
#include "client/builtin.h"
#include "client/user_input.h"
#include "lead/compose/blueprint/overrides.h"
#include "lead/render/screen.h"
#include "schemas/codec/yaml_write.h"
#include "schemas/names.h"

#define DRAFT_FILE "team.yaml"
#define DEFAULT_EDITOR "vi"

static const char *escape_for_template(const char *text, Arena *arena)
{
    return text ? arena_take(arena, template_escape(text)) : NULL;
}

/* Errors are ignored, because the compiler has already accepted these overrides. */
static void apply_member_overrides(BlueprintMember *member, PairList changes, Arena *arena)
{
    LIST_EACH (change, changes) {
        const char *dot = strrchr(change->name, '.'), *value = change->value ? change->value : "";
        g_autofree char *name = g_strndup(change->name, (size_t)(dot - change->name));
        const Field *field = override_find_field(dot + 1, NULL);
        if (field && name_equal(name, member->identity.name))
            override_field(member, field,
                           field->kind == KIND_TEXT && !field->list ? escape_for_template(value, arena)
                                                                    : value,
                           arena, NULL);
    }
}

/* Flags override a blueprint, so they are written into the file. Otherwise the user could not edit them. */
static void apply_flags(const RunDraft *draft, BlueprintMember *member, Arena *arena)
{
    const Preferences *preferences = &draft->preferences;
    MemberSettings *settings = &member->settings, flags = preferences->flags.member,
                   defaults = preferences->all.member;
    apply_member_overrides(member, preferences->all.run.member, arena);
    if (member->on_request) {
        if (!override_names_agent(&flags))
            return;
        member->on_request = false;
        flags.hosts = settings->hosts;
        if (!flags.hosts.len && defaults.hosts.len)
            *LIST_PUSH(arena, &flags.hosts) = LOCAL_HOST;
    }
    flags.model = escape_for_template(flags.model, arena);
    flags.prompt = escape_for_template(flags.prompt, arena);
    defaults.model = escape_for_template(defaults.model, arena);
    defaults.prompt = escape_for_template(defaults.prompt, arena);
    *settings = member_settings_complete(override_with_flags(settings, flags, arena), &defaults);
    MemberSettings resolved = *settings;
    if (role_resolver_fill(draft->input.resolver, &resolved, NULL)) {
        settings->agent = resolved.agent;
        settings->model = resolved.model;
        settings->plan &= !resolved.read_only;
    }
    apply_member_overrides(member, preferences->all.run.member, arena);
}

static char *render_draft_yaml(const RunDraft *draft, Arena *arena, GError **error)
{
    const Charter *charter = &draft->request.charter;
    Blueprint work = draft->file.blueprint;
    Blueprint team = {.name = work.name, .vars = charter->vars};
    LIST_EACH (member, work.members) {
        BlueprintMember *written = LIST_PUSH(arena, &team.members);
        *written = *member;
        apply_flags(draft, written, arena);
    }
    Blueprint checks = {.gates = charter->gates, .setup = charter->setup};
    work.name = work.description = work.setup = NULL;
    work.vars = (PairList){0};
    work.members = (BlueprintMemberList){0};
    work.gates = work.stages = (TextList){0};
    g_autofree char *team_text = yaml_encode(&BLUEPRINT_TYPE, &team);
    g_autofree char *checks_text = yaml_encode(&BLUEPRINT_TYPE, &checks);
    g_autofree char *work_text = yaml_encode(&BLUEPRINT_TYPE, &work);
    if (!team_text || !checks_text || !work_text) {
        error_set(error, ERROR_INVALID, "the team cannot be written as YAML: one of its texts is not UTF-8");
        return NULL;
    }
    const char *const values[] = {
        "team",
        team_text,
        "checks",
        arena_printf(arena, "%s%s", checks.gates.len ? "" : "gates: []\n",
                     checks.gates.len || checks.setup ? checks_text : ""),
        "work",
        g_str_has_prefix(work_text, "{}") ? "" : work_text,
        NULL,
    };
    return g_strdup(builtin_render("launch", "draft", values, arena, error));
}

bool edited_team_begin(Lead *lead, const RunDraft *draft, EditedTeam *edited, GError **error)
{
    g_autofree char *text = render_draft_yaml(draft, lead->arena, error);
    if (!text)
        return false;
    g_autoptr(GError) cause = NULL;
    g_autofree char *folder = g_dir_make_tmp("squadbus-team-XXXXXX", &cause);
    if (!folder)
        return fail(error, ERROR_FAILED, "cannot make a temporary folder to edit the team in: %s; set TMPDIR",
                    cause->message);
    *edited = (EditedTeam){.path = arena_printf(lead->arena, "%s/" DRAFT_FILE, folder),
                           .original = arena_text(lead->arena, text)};
    return file_save(edited->path, text, error);
}

static void restore_signals(void *data G_GNUC_UNUSED)
{
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
}

/*
 * The editor shares our terminal, and handles Ctrl-C itself. It writes to standard error, because our
 * standard output may be a pipe for JSON.
 */
static bool run_on_terminal(char **argv, int *status, GError **error)
{
    struct sigaction ignore = {.sa_handler = SIG_IGN}, interrupt, quit;
    sigaction(SIGINT, &ignore, &interrupt);
    sigaction(SIGQUIT, &ignore, &quit);
    GPid pid;
    bool started = g_spawn_async_with_fds(
        NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN,
        restore_signals, NULL, &pid, -1, STDERR_FILENO, -1, error);
    while (started && waitpid(pid, status, 0) < 0 && errno == EINTR)
        continue;
    sigaction(SIGINT, &interrupt, NULL);
    sigaction(SIGQUIT, &quit, NULL);
    return started;
}

static bool run_editor(const char *path, Arena *arena, GError **error)
{
    const char *editor = text_is_empty(g_getenv("VISUAL")) ? g_getenv("EDITOR") : g_getenv("VISUAL");
    editor = text_is_empty(editor) ? DEFAULT_EDITOR : editor;
    TextList argv = {0};
    if (g_file_test(editor, G_FILE_TEST_IS_REGULAR) && *editor == '/')
        *LIST_PUSH(arena, &argv) = editor;
    else if (!user_words(editor, &argv, arena, NULL) || !argv.len)
        return fail(error, ERROR_INVALID, "the editor '%.200s' is not a valid command; set VISUAL or EDITOR",
                    editor);
    if (*argv.items[0] == '~')
        argv.items[0] = user_path(argv.items[0], "/", arena);
    *LIST_PUSH(arena, &argv) = path;
    *LIST_PUSH(arena, &argv) = NULL;
    int status = 0;
    g_autoptr(GError) cause = NULL;
    if (!run_on_terminal((char **)argv.items, &status, &cause))
        return fail(error, ERROR_NOT_FOUND, "cannot start the editor: %s; set VISUAL or EDITOR",
                    cause->message);
    return status == 0 ||
           fail(error, ERROR_FAILED, "the editor %s", arena_take(arena, exit_describe(status)));
}

bool edited_team_edit(Lead *lead, EditedTeam *edited, GError **error)
{
    bool has_run = run_editor(edited->path, lead->arena, error);
    bool is_read =
        user_file_read(edited->path, LIMIT_FILE_BYTES, &edited->text, lead->arena, has_run ? error : NULL);
    edited->is_changed |= !is_read || edited->text.size != strlen(edited->original) ||
                          !g_str_equal(edited->text.data, edited->original);
    return has_run && is_read;
}

/*
 * Drops the flags and settings that were written into the file. Otherwise they would still apply after the
 * user has removed them from the file.
 */
static void forget_flags(Preferences *preferences, Arena *arena)
{
    Settings *all = &preferences->all, *flags = &preferences->flags;
    flags->member = (MemberSettings){0};
    all->member.plan = all->member.read_only = all->member.worktree = false;
    all->run.member = flags->run.member = all->run.var = flags->run.var = (PairList){0};
    all->team.setup = NULL;
    /* This is the same as --gate '', which keeps a detected test command from becoming a gate. */
    all->team.gate = (TextList){0};
    *LIST_PUSH(arena, &all->team.gate) = "";
}

bool edited_team_apply(Lead *lead, const EditedTeam *edited, RunDraft *draft, GError **error)
{
    BlueprintFile *file = &draft->file;
    *file = (BlueprintFile){
        .entry = {.name = file->entry.name, .source = ORIGIN_FILE, .path = edited->path},
        .text = edited->text,
    };
    if (!blueprint_decode(file, lead->arena, error))
        return false;
    draft->input.source = file->source;
    draft->input.goal = NULL;
    draft->input.resolver->notes.len = 0;
    draft->offers_solo = false;
    draft->reasons = (TextList){0};
    run_draft_explain(lead, draft, "The team is as you modified it.");
    forget_flags(&draft->preferences, lead->arena);
    return true;
}

void edited_team_end(EditedTeam *edited)
{
    g_autofree char *folder = edited->path ? g_path_get_dirname(edited->path) : NULL;
    if (edited->is_changed && g_file_test(edited->path, G_FILE_TEST_EXISTS))
        screen_note("your version of the team is kept; to use it again: lead run %s", edited->path);
    else if (folder)
        tree_remove(folder, NULL);
    *edited = (EditedTeam){0};
}
