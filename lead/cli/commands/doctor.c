/* `lead doctor` reports what works on this machine. */
#include "lead/ops/doctor.h"
#include "lead/cli/invocation.h"

static void print_diagnoses(Screen *screen, DiagnosisList diagnoses)
{
    static const Column COLUMNS[] = {
        {.title = "PART"}, {.title = "STATE"}, {"DETAIL", .elastic = true, .wraps = true}, {0}};
    static const Style STYLES[] = {
        [HEALTH_OK] = STYLE_GOOD, [HEALTH_MISSING] = STYLE_WARNING, [HEALTH_BROKEN] = STYLE_BAD};
    g_autoptr(Table) table = table_new(screen, COLUMNS);
    LIST_EACH (part, diagnoses) {
        table_cell(table, STYLE_STRONG, part->name);
        table_cell(table, STYLES[part->state], enum_name(&HEALTH_TYPE, part->state));
        table_cellf(table, STYLE_PLAIN, "%s%s%s", part->detail, part->fix ? ". Fix: " : "",
                    part->fix ? part->fix : "");
    }
    table_print(table);
}

static bool run_doctor(Invocation *cli, G_GNUC_UNUSED GError **error)
{
    DiagnosisList diagnoses;
    if (!lead_diagnose(cli->lead, &diagnoses))
        cli->status = STATUS_FAILED;
    if (cli->screen.json)
        screen_document(&cli->screen, json_encode_list(&DIAGNOSIS_TYPE, &diagnoses));
    else
        print_diagnoses(&cli->screen, diagnoses);
    return true;
}

const Command DOCTOR_COMMANDS[] = {
    {
        .name = "doctor",
        .summary = "Show what works on this machine, and how to fix the rest",
        .details =
            "It asks each agent only for its version, so it spends nothing and does not test a login. "
            "It exits 1 if the broker or the settings cannot be used; a team can do without any other part.",
        .example = "lead doctor",
        .run = run_doctor,
    },
    {0},
};
