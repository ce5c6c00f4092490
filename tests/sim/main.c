/* Runs the simulation for a range of seeds, each in a process of its own, so that a crash names its seed. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/options.h"
#include "tests/sim/world.h"

#define MEMORY_FOLDER "/dev/shm"

static const Option OPTIONS[] = {
    {"seed", "N", "The first seed (1)", 0},
    {"seeds", "N", "How many to run (30; 1 with --seed)", 0},
    {"steps", "N", "Steps with faults in each run (1000)", 0},
    {"brokers", "N", "How many brokers share a database (1, which needs none)", 0},
    {"failures", "N", "Stop when so many seeds have failed (10)", 0},
    {"trace", NULL, "Print every write and its events", 0},
    {0},
};

typedef struct {
    guint64 first, count, steps, brokers, failures;
    bool traces;
    bool is_default; /* a default run must reach every request */
} Campaign;

static bool read_number(const Arguments *arguments, const char *name, guint64 *number, GError **error)
{
    const char *text = option_text(arguments, name);
    return !text || g_ascii_string_to_unsigned(text, 10, 1, INT32_MAX, number, error);
}

static bool read_campaign(char **argv, Campaign *campaign, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Arguments arguments;
    if (!options_parse(OPTIONS, argv, arena, &arguments, error))
        return false;
    bool has_seed = option_is_set(&arguments, "seed");
    *campaign = (Campaign){
        .first = 1,
        .count = has_seed ? 1 : 30,
        .steps = 1000,
        .brokers = 1,
        .failures = 10,
        .traces = option_is_set(&arguments, "trace"),
        .is_default = !has_seed && !option_is_set(&arguments, "seeds") && !option_is_set(&arguments, "steps"),
    };
    return (!arguments.words.len || fail(error, ERROR_INVALID, "it takes only options")) &&
           read_number(&arguments, "seed", &campaign->first, error) &&
           read_number(&arguments, "seeds", &campaign->count, error) &&
           read_number(&arguments, "brokers", &campaign->brokers, error) &&
           read_number(&arguments, "failures", &campaign->failures, error) &&
           read_number(&arguments, "steps", &campaign->steps, error);
}

static bool run_seed(const Campaign *campaign, uint32_t seed, Coverage *coverage)
{
    const char *parent = access(MEMORY_FOLDER, W_OK) == 0 ? MEMORY_FOLDER : g_get_tmp_dir();
    g_autofree char *folder = g_build_filename(parent, "squadbus-sim-XXXXXX", NULL);
    if (!g_mkdtemp(folder)) {
        perror(folder);
        return false;
    }
    g_autofree char *home = g_build_filename(folder, "home", NULL);
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        world_run(seed, (int64_t)campaign->steps, (int)campaign->brokers, home, campaign->traces, coverage);
        exit(STATUS_DONE);
    }
    int status = -1;
    if (child > 0)
        waitpid(child, &status, 0);
    tree_remove(folder, NULL);
    if (status)
        printf("    to replay it: sim --seed %" PRIu32 " --steps %" G_GUINT64_FORMAT
               " --brokers %d --trace\n",
               seed, campaign->steps, (int)campaign->brokers);
    return status == 0;
}

/* Returns whether every request that the rules answer was granted at least once. */
static bool report_coverage(const Coverage *coverage)
{
    printf("%" PRId64 " steps, %" PRId64 " commands, %" PRId64 " repeated, %" PRId64 " fenced, %" PRId64
           " crashes of the broker, %" PRId64 " failed commits, %" PRId64 " done in slices\n",
           coverage->steps, coverage->commands, coverage->repeats, coverage->fenced, coverage->crashes,
           coverage->refusals, coverage->sliced);
    if (coverage->failovers)
        printf("%" PRId64 " failovers\n", coverage->failovers);
    bool is_whole = true;
    for (Op op = 0; op < OP_COUNT; op++) {
        if (coverage->succeeded[op] || OPS[op].service)
            continue;
        printf("never granted: %s\n", OPS[op].name);
        is_whole = false;
    }
    return is_whole;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    Campaign campaign;
    if (!read_campaign(argv, &campaign, &error)) {
        g_autofree char *help = options_describe(OPTIONS);
        fprintf(stderr, "sim: %s\n%s", error->message, help);
        return STATUS_USAGE;
    }
    Coverage *coverage =
        mmap(NULL, sizeof *coverage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_assert(coverage != MAP_FAILED);
    guint64 failures = 0;
    for (guint64 i = 0; i < campaign.count && failures < campaign.failures; i++)
        failures += !run_seed(&campaign, (uint32_t)(campaign.first + i), coverage);
    if (failures)
        return STATUS_FAILED;
    if (report_coverage(coverage) || !campaign.is_default)
        return STATUS_DONE;
    puts("each request needs a move in tests/sim that the rules grant; add one, or give it more weight");
    return STATUS_FAILED;
}
