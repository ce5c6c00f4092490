#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/keypair.h"
#include "base/paths.h"
#include "tests/unit/unit.h"

enum {
    NOBODY = 65534,
};

static unsigned mode_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_mode & ALLPERMS;
}

TEST(a_tree_is_removed_without_following_links)
{
    assert_true(folder_make("tree/a", NULL) && folder_make("kept", NULL) && file_save("kept/file", "", NULL));
    assert_int_equal(symlink("../../kept", "tree/a/link"), 0);
    assert_true(tree_remove("tree", NULL));
    assert_true(tree_remove("tree", NULL));
    assert_int_equal(access("tree", F_OK), -1);
    assert_int_equal(access("kept/file", F_OK), 0);
}

/* As in Go's module cache. Root would not notice. */
static bool remove_locked_folders(void)
{
    return chdir("open") == 0 && (geteuid() != 0 || setuid(NOBODY) == 0) && folder_make("a/b/c", NULL) &&
           chmod("a/b", 0) == 0 && chmod("a", 0500) == 0 && tree_remove("a", NULL) && access("a", F_OK) != 0;
}

TEST(folders_without_permissions_are_removed_too)
{
    assert_true(folder_make("open", NULL) && chmod("open", ACCESSPERMS) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(!remove_locked_folders());
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

TEST(a_lock_has_one_holder_and_looking_does_not_take_it)
{
    GError *error = NULL;
    int held = file_lock("lock", NULL);
    assert_true(held >= 0 && file_is_locked("lock"));
    assert_int_equal(file_lock("lock", &error), -1);
    assert_error(&error, ERROR_CONFLICT, "cannot lock");
    close(held);
    assert_false(file_is_locked("lock"));
}

TEST(a_key_is_saved_privately_and_a_damaged_one_is_refused)
{
    GError *error = NULL;
    KeyPair made = keypair_generate(), loaded;
    assert_false(keypair_load("keys/a", &loaded, &error));
    assert_error(&error, ERROR_NOT_FOUND, "keys/a");
    assert_true(keypair_save("keys/a", &made, NULL) && keypair_load("keys/a", &loaded, NULL));
    assert_string_equal(loaded.public, made.public);
    assert_int_equal(mode_of("keys/a"), 0600);

    const char *damaged[] = {"", "short", repeated(arena, "0", KEY_CHARS), repeated(arena, "~", KEY_CHARS)};
    for (size_t i = 0; i < G_N_ELEMENTS(damaged); i++) {
        assert_true(file_save("keys/a", damaged[i], NULL));
        assert_false(keypair_load("keys/a", &loaded, &error));
        assert_error(&error, ERROR_STORAGE, "does not hold a key");
    }
}

TEST(a_home_is_private_and_registered_while_it_exists)
{
    assert_int_equal(mkdir("home", 0755), 0);
    assert_true(home_prepare("home", NULL) && home_prepare("./home", NULL));
    assert_int_equal(mode_of("home"), 0700);
    g_auto(GStrv) homes = homes_registered();
    assert_int_equal(g_strv_length(homes), 1);
    assert_made(g_canonicalize_filename("home", NULL), homes[0]);

    assert_true(tree_remove("home", NULL));
    g_auto(GStrv) later = homes_registered();
    assert_null(later[0]);
}

static int enter_temporary_folder(void **folder)
{
    *folder = g_dir_make_tmp("squadbus-test-XXXXXX", NULL);
    return !*folder || !g_setenv("XDG_STATE_HOME", *folder, TRUE) || chdir(*folder) != 0;
}

static int remove_temporary_folder(void **folder)
{
    g_autofree char *path = *folder;
    return !tree_remove(path, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_is_removed_without_following_links),
        cmocka_unit_test(folders_without_permissions_are_removed_too),
        cmocka_unit_test(a_lock_has_one_holder_and_looking_does_not_take_it),
        cmocka_unit_test(a_key_is_saved_privately_and_a_damaged_one_is_refused),
        cmocka_unit_test(a_home_is_private_and_registered_while_it_exists),
    };
    return cmocka_run_group_tests(tests, enter_temporary_folder, remove_temporary_folder);
}
