/* Where squadbus keeps its files, and where its programs are. The caller frees every result with g_free. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Entries of a home. */
#define HOME_STORE "store"
#define HOME_BLOBS "blobs"
#define HOME_KEYS "keys"
#define HOME_BROKER_KEY HOME_KEYS "/broker"
#define HOME_LEAD_KEY HOME_KEYS "/lead"
/* The URL of the database that the broker shares with others. It may hold a password. */
#define HOME_DATABASE HOME_KEYS "/database"
#define DATABASE_VARIABLE "SQUADBUS_DATABASE"
/* These exist in a home that has joined another home's broker, as a lead or as a host. */
#define HOME_LEAD_MEMBERSHIP HOME_KEYS "/joined-lead"
#define HOME_HOST_MEMBERSHIP HOME_KEYS "/joined-host"
/* The secret of the web console's token, and the page by which a browser gets the token. */
#define HOME_WEB_KEY HOME_KEYS "/web"
#define HOME_WEB_PAGE HOME_KEYS "/web.html"
#define HOME_JOINED_HOST "host"
#define HOME_HOST_LIMITS "host-limits.json"
#define HOME_ADVERTISE "advertise"
#define HOME_REVOKED "revoked"
#define HOME_WORK "work"
#define HOME_MIRRORS "mirrors"
#define HOME_WORKTREES "worktrees"
#define HOME_CONVERSATIONS "conversations"
#define HOME_LISTEN "listen"
/* The addresses of the brokers, if several share a database. */
#define HOME_KNOWN_BROKERS "brokers.json"
#define HOME_HOSTS "hosts"
/* How ssh reaches each server that was added with it. A server that needs a tunnel is in the second folder.
 */
#define HOME_SSH "ssh"
#define HOME_TUNNELS "tunnels"
#define HOME_TUNNELS_LOCK "tunnels.lock"
#define HOME_LOGS "logs"
#define HOME_BROKER_LOCK "broker.lock"
#define HOME_BROKER_SOCKET "broker.sock"

/* Entries of a worker's folder: the agent's own files, and the SavedConversation that names one of them. */
#define WORKER_STATE "state"
#define WORKER_CONVERSATION "conversation.json"

/* $SQUADBUS_HOME, made absolute, else the default home. It need not exist. */
char *home_path(void);
/* $XDG_STATE_HOME/squadbus. */
char *home_default_path(void);
/* Creates the home if it is missing, makes it private, and tries to register it. */
bool home_prepare(const char *home, GError **error);
/* A folder of links to the user's other homes and to backups, so that a sandbox can hide them all. */
char *home_registry_path(void);
/* Adds an existing home or backup to the registry. A failure is ignored. */
void home_register(const char *home);
/* The real paths of all registered homes and backups. Free the result with g_strfreev. */
char **homes_registered(void);

/* The folder of the running program. */
char *program_folder(void);
/* The path of another squadbus program, which is in the same folder as this one. */
char *program_path(const char *name);
/* Whether the PATH has this program. */
bool program_is_installed(const char *name);
/* A file or folder of the built-in data, in a build tree or under any install prefix. */
char *data_path(const char *name);

/* This machine's name, as valid UTF-8. */
char *machine_name(void);
