/* Hosts and invitations. */
#include <inttypes.h>

#include "lead/render/records.h"

static char *join_labels(PairList labels)
{
    GString *text = g_string_new(NULL);
    LIST_EACH (label, labels)
        g_string_append_printf(text, "%s%s=%s", text->len ? "," : "", label->name, label->value);
    return g_string_free(text, FALSE);
}

static char *describe_accepted_work(const HostTerms *terms)
{
    return terms->audit_only ? g_strdup("audits only") : texts_describe(terms->agents, ",", SIZE_MAX);
}

static void add_host_row(Table *table, const void *record)
{
    static const Style STYLES[] = {[HOST_ONLINE] = STYLE_GOOD,
                                   [HOST_OFFLINE] = STYLE_BAD,
                                   [HOST_DRAINING] = STYLE_WARNING,
                                   [HOST_REVOKED] = STYLE_FAINT};
    const Host *host = record;
    table_cell(table, STYLE_PLAIN, host->name);
    table_cell(table, STYLES[host->state], enum_name(&HOST_STATE_TYPE, host->state));
    table_take(table, STYLE_PLAIN, age_describe(host->since));
    table_cell(table, STYLE_PLAIN, host->version);
    table_cellf(table, STYLE_PLAIN, "%" PRId64, host->workers);
    table_cellf(table, STYLE_PLAIN, "%" PRId64 "/%" PRId64, host->seated, host->capacity);
    table_take(table, STYLE_PLAIN, join_labels(host->labels));
    table_take(table, STYLE_FAINT, describe_accepted_work(&host->terms));
    table_take(table, STYLE_WARNING, texts_describe(host->lacks, ",", SIZE_MAX));
}

const RecordFormat HOST_FORMAT = {
    .type = &HOST_TYPE,
    .columns = (const Column[]){{.title = "HOST"},
                                {.title = "STATE"},
                                {.title = "SINCE"},
                                {.title = "VERSION"},
                                {"WORKERS", .right = true},
                                {"AGENTS", .right = true},
                                {"LABELS", .elastic = true, .optional = true},
                                {"RUNS", .elastic = true, .optional = true},
                                {"LACKS", .optional = true},
                                {0}},
    .add_row = add_host_row,
};

static void add_install_row(Table *table, const void *record)
{
    const HostInstall *install = record;
    table_cell(table, STYLE_PLAIN, install->host);
    table_cell(table, install->error ? STYLE_BAD : STYLE_GOOD,
               enum_name(&INSTALL_OUTCOME_TYPE, install->outcome));
    bool was_started = install->outcome == INSTALL_JOINED || install->outcome == INSTALL_RESTARTED;
    table_cell(table, install->service ? STYLE_PLAIN : STYLE_WARNING,
               !was_started       ? NULL
               : install->service ? install->service
                                  : "nothing; add it again");
    table_take(table, STYLE_WARNING, texts_describe(install->lacks, ",", SIZE_MAX));
    table_cell(table, STYLE_PLAIN, install->error);
}

const RecordFormat HOST_INSTALL_FORMAT = {
    .type = &HOST_INSTALL_TYPE,
    .columns = (const Column[]){{.title = "HOST"},
                                {.title = "RESULT"},
                                {"AFTER A REBOOT", .optional = true},
                                {"LACKS", .optional = true},
                                {"CAUSE", .elastic = true, .wraps = true, .optional = true},
                                {0}},
    .add_row = add_install_row,
};

static char *describe_limits(const Invitation *invitation)
{
    g_autofree char *hosts = texts_describe(invitation->hosts, ",", SIZE_MAX);
    bool has_hosts = invitation->hosts.len > 0;
    return g_strconcat(invitation->read_only ? "read-only" : "",
                       invitation->read_only && has_hosts ? ", " : "", has_hosts ? "hosts " : "", hosts,
                       NULL);
}

static void add_invitation_row(Table *table, const void *record)
{
    const Invitation *invitation = record;
    bool open = invitation->state == INVITATION_OPEN;
    table_cell(table, STYLE_PLAIN, invitation->name);
    table_cell(table, STYLE_PLAIN, invitation->uses > 1 ? "fleet" : enum_name(&GUEST_TYPE, invitation->kind));
    table_cell(table, open ? STYLE_ACTIVE : STYLE_FAINT,
               enum_name(&INVITATION_STATE_TYPE, invitation->state));
    table_cellf(table, STYLE_PLAIN, "%" PRId64 "/%" PRId64, invitation->used, invitation->uses);
    table_take(table, STYLE_PLAIN, open ? moment_describe(invitation->expires_at) : NULL);
    table_take(table, STYLE_PLAIN, join_labels(invitation->labels));
    table_take(table, STYLE_PLAIN, describe_limits(invitation));
}

const RecordFormat INVITATION_FORMAT = {
    .type = &INVITATION_TYPE,
    .columns = (const Column[]){{.title = "INVITATION"},
                                {.title = "FOR"},
                                {.title = "STATE"},
                                {"USED", .right = true},
                                {"EXPIRES", .optional = true},
                                {"LABELS", .elastic = true, .optional = true},
                                {"LIMITS", .elastic = true, .optional = true},
                                {0}},
    .add_row = add_invitation_row,
};
