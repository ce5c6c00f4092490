#include "lead/ops/store.h"

#include <string.h>

#include "base/paths.h"
#include "base/program.h"
#include "client/identity.h"
#include "schemas/codec/json.h"
#include "schemas/codec/json_file.h"

/* The broker's answer is its last line. Any earlier lines are warnings from libraries. */
static bool read_answer(Lead *lead, char *output, int status, StoreReport *report, GError **error)
{
    const char *last_break = strrchr(g_strchomp(output), '\n'), *line = last_break ? last_break + 1 : output;
    g_autoptr(json_t) answer = json_parse(line, strlen(line), NULL);
    const char *code, *message;
    if (answer && status == 0)
        return json_decode(&STORE_REPORT_TYPE, answer, report, lead->arena, error);
    if (answer && json_unpack(answer, "{s:{s:s,s:s}}", "error", "code", &code, "message", &message) == 0)
        return fail(error, error_code_named(code), "%s", message);
    g_autofree char *exit_text = exit_describe(status);
    return fail(error, ERROR_STORAGE, "squadbus-broker %s%s%s", exit_text, *output ? ": " : "", output);
}

static bool run_store_job(Lead *lead, const char *job, const char *file, StoreReport *report, GError **error)
{
    if (file && (!*file || g_str_equal(file, "-")))
        return fail(error, ERROR_INVALID, "name a file, as in `lead broker %s squadbus.backup`", job);
    /* A home that has joined another broker shows that broker's teams, and not those of its own store. */
    if (home_has_joined(lead->home) && !(file && g_str_equal(job, "check")))
        return fail(error, ERROR_FORBIDDEN,
                    "this home has joined another broker; run `lead broker %s` on that broker's machine, or "
                    "`lead leave` first",
                    job);
    g_autofree char *program = program_path("squadbus-broker"), *output = NULL;
    const char *argv[] = {program, "--attached", job, "--", file, NULL};
    int status;
    return program_run(&(Program){.argv = argv}, &output, &status, error) &&
           read_answer(lead, output, status, report, error);
}

/* Worktrees may hold work that is newer than the backup, for teams that the backup lacks. */
static void note_worktrees_with_work(Lead *lead)
{
    const char *folder = arena_printf(lead->arena, "%s/" HOME_WORKTREES, lead->home);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        Worktree worktree;
        if (g_str_has_suffix(name, ".json") &&
            json_file_load(&WORKTREE_TYPE, arena_printf(lead->arena, "%s/%s", folder, name), &worktree,
                           lead->arena, NULL) &&
            worktree.terms.holds_work)
            lead_note(lead,
                      "the worktree of %s is in %s; if the backup lacks its team, it stays there for you",
                      worktree.terms.branch, worktree.terms.confinement->checkout);
    }
}

bool lead_back_up_store(Lead *lead, const char *file, StoreReport *report, GError **error)
{
    return run_store_job(lead, "backup", file, report, error);
}

bool lead_restore_store(Lead *lead, const char *file, StoreReport *report, GError **error)
{
    if (!run_store_job(lead, "restore", file, report, error))
        return false;
    note_worktrees_with_work(lead);
    return true;
}

bool lead_check_store(Lead *lead, const char *file, StoreReport *report, GError **error)
{
    return run_store_job(lead, "check", file, report, error);
}
