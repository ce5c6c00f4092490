#include "broker/database/home_database.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/paths.h"

#define FIRST_CONNECTION_WAIT (30 * SECOND)

bool home_database_url(const char *home, char **url, GError **error)
{
    g_autofree char *path = g_build_filename(home, HOME_DATABASE, NULL);
    g_autoptr(GError) cause = NULL;
    *url = NULL;
    return g_file_get_contents(path, url, NULL, &cause) || cause->code == G_FILE_ERROR_NOENT ||
           fail(error, ERROR_STORAGE, "%s", cause->message);
}

bool home_database(const char *home, Deadlines deadlines, Database **database, GError **error)
{
    g_autofree char *url = NULL;
    *database = NULL;
    return home_database_url(home, &url, error) &&
           (!url || (*database = database_new(url, deadlines, error)));
}

bool database_await(Database *database, GError **error)
{
    return database_connect(database, FIRST_CONNECTION_WAIT, error);
}
