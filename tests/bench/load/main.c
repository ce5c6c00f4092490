/* The load generators of tests/bench/run. Each prints what it did as a line of JSON. */
#include <stdio.h>
#include <sys/epoll.h>

#include "tests/bench/load/claims.h"
#include "tests/bench/load/idle.h"
#include "tests/bench/load/messages.h"

#define USAGE                                                                                                \
    "the arguments are one of\n"                                                                             \
    "  messages squadbus|redis SOCKET PAIRS IN_FLIGHT MILLISECONDS\n"                                        \
    "  claims squadbus|beanstalkd SOCKET WORKERS TASKS\n"                                                    \
    "  idle squadbus SOCKET WORKERS BEAT_MILLISECONDS MILLISECONDS\n"                                        \
    "For squadbus, standard input has the broker's public key and the workers' secret ones, one a line."

static int number(const char *word)
{
    gint64 value;
    if (!g_ascii_string_to_signed(word, 10, 1, G_MAXINT, &value, NULL))
        give_up(USAGE);
    return (int)value;
}

static char **read_keys(void)
{
    g_autofree char *text = NULL;
    if (getdelim(&text, &(size_t){0}, '\0', stdin) <= 0)
        give_up(USAGE);
    return g_strsplit(text, "\n", -1);
}

int main(int argc, char **argv)
{
    if (argc < 6)
        give_up(USAGE);
    const char *work = argv[1], *server = argv[2];
    bool ours = g_str_equal(server, "squadbus");
    g_auto(GStrv) keys = ours ? read_keys() : NULL;
    g_autoptr(GArray) timings = g_array_new(FALSE, FALSE, sizeof(int64_t));
    Loop loop = {argv[3], keys, epoll_create1(0), timings};
    if (g_str_equal(work, "messages") && argc == 7 && (ours || g_str_equal(server, "redis")))
        messages_run(&loop, ours ? &SQUADBUS_CARRIER : &REDIS_CARRIER, number(argv[4]), number(argv[5]),
                     number(argv[6]));
    else if (g_str_equal(work, "claims") && argc == 6 && (ours || g_str_equal(server, "beanstalkd")))
        claims_run(&loop, ours ? &SQUADBUS_DISPENSER : &BEANSTALKD_DISPENSER, number(argv[4]),
                   number(argv[5]));
    else if (g_str_equal(work, "idle") && argc == 7 && ours)
        idle_run(&loop, number(argv[4]), number(argv[5]), number(argv[6]));
    else
        give_up(USAGE);
    return 0;
}
