#include "lead/ops/ssh/build.h"

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/program.h"
#include "base/text_list.h"
#include "lead/ops/ssh/cleanup.h"

#define STAGING_FOLDER "staged"
/* The libraries go in the folder of the built-in data, because every sandbox can read that folder. */
#define LIBRARY_FOLDER "share/squadbus/lib"

enum {
    ID_DIGITS = 16,
};

/* Runs a program in the scratch folder. Returns its output, or NULL on failure. */
static const char *run_tool(const HostBuild *build, const char *const *argv, GError **error)
{
    char *output;
    int status;
    if (!program_run(&(Program){argv, .directory = build->scratch}, &output, &status, error))
        return NULL;
    const char *text = arena_take(build->arena, output);
    if (status)
        error_set(error, ERROR_FAILED, "cannot make the build for servers: %s failed: %s", argv[0], text);
    return status ? NULL : text;
}

#define RUN(build, error, ...) run_tool(build, (const char *[]){__VA_ARGS__, NULL}, error)

static bool copy_libraries(HostBuild *build, const char *shim, GError **error)
{
    const char *listing = RUN(build, error, "ldd", shim);
    if (!listing)
        return false;
    TextList libraries = text_list_matches(build->arena, "(/.*) \\(0x", 0, listing), argv = {0};
    /* ldd lists the loader as a bare path, and every other library as `NAME => PATH`. */
    TextList loaders = text_list_matches(build->arena, "\\t(/.*) \\(0x", 0, listing);
    if (!loaders.len)
        return fail(error, ERROR_FAILED, "ldd names no loader for %s", shim);
    build->loader = strrchr(loaders.items[0], '/') + 1;
    text_list_add_all(build->arena, &argv,
                      (const char *[]){"cp", "-Lt", STAGING_FOLDER "/" LIBRARY_FOLDER, NULL});
    text_list_append(build->arena, &argv, libraries);
    *LIST_PUSH(build->arena, &argv) = NULL;
    return run_tool(build, argv.items, error);
}

bool host_build_gather(HostBuild *build, Arena *arena, GError **error)
{
    *build = (HostBuild){.archives = g_hash_table_new(g_str_hash, g_str_equal), .arena = arena};
    if (!program_is_installed("ssh") || !program_is_installed("patchelf"))
        return fail(error, ERROR_FAILED,
                    "this machine needs ssh and patchelf for that (apt install openssh-client patchelf)");
    const char *shim = arena_take(arena, program_path("worker-shim"));
    const char *staged_data = STAGING_FOLDER "/share/squadbus", *checksum = NULL;
    if (!(build->scratch = g_dir_make_tmp("squadbus-build-XXXXXX", error)))
        return false;
    build->cleanup = cleanup_arrange((const char *[]){"rm", "-rf", "--", build->scratch, NULL}, arena);
    if (!RUN(build, error, "mkdir", "-p", STAGING_FOLDER "/bin", STAGING_FOLDER "/" LIBRARY_FOLDER) ||
        !RUN(build, error, "cp", "-RLT", arena_take(arena, data_path("")), staged_data) ||
        !RUN(build, error, "cp", shim, STAGING_FOLDER "/bin") || !copy_libraries(build, shim, error) ||
        !RUN(build, error, "tar", "--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--mode=go-rwx",
             "-cf", "staged.tar", STAGING_FOLDER) ||
        !(checksum = RUN(build, error, "sha256sum", "staged.tar")))
        return false;
    build->id = arena_printf(arena, "build-%.*s", ID_DIGITS, checksum);
    return RUN(build, error, "mv", STAGING_FOLDER, build->id);
}

const char *host_build_archive(HostBuild *build, const char *folder, GError **error)
{
    const char *archive = g_hash_table_lookup(build->archives, folder);
    if (archive)
        return archive;
    Arena *arena = build->arena;
    archive = arena_printf(arena, "%s/%u.tar.gz", build->scratch, g_hash_table_size(build->archives));
    const char *libraries = arena_printf(arena, "%s/%s/" LIBRARY_FOLDER, folder, build->id);
    /* Unlike a RUNPATH, an RPATH also applies to the libraries' own libraries. */
    if (!RUN(build, error, "patchelf", "--set-interpreter", path_join(arena, libraries, build->loader),
             "--force-rpath", "--set-rpath", libraries, path_join(arena, build->id, "bin/worker-shim")) ||
        !RUN(build, error, "tar", "--mtime=@1", "--mode=go-w", "-I", "gzip -1", "-cf", archive, build->id))
        return NULL;
    g_hash_table_insert(build->archives, (void *)folder, (void *)archive);
    return archive;
}

void host_build_clear(HostBuild *build)
{
    if (build->scratch)
        tree_remove(build->scratch, NULL);
    cleanup_cancel(&build->cleanup);
    g_free(build->scratch);
    g_clear_pointer(&build->archives, g_hash_table_unref);
}
