/* The results of `lead exec`. */
#pragma once

#include "lead/ops/exec.h"
#include "lead/render/screen.h"

typedef struct ExecPrinter ExecPrinter;

/* With `is_bare`, the one host's output is printed as it is, with no heading. */
ExecPrinter *exec_printer_new(Lead *lead, const Screen *screen, bool is_bare);
void exec_printer_free(ExecPrinter *printer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ExecPrinter, exec_printer_free)

/*
 * Hosts with the same result share a heading. With `is_bare`, a terminal shows the output as it is written.
 */
ExecListener exec_printer_listener(ExecPrinter *printer);
/* Prints a line such as "3 hosts: 1 ok, 1 failed, 1 not run." */
void exec_print_summary(const Screen *screen, ExecResults results);
bool exec_print_json(Lead *lead, Screen *screen, ExecResults results, GError **error);
