/* A turn's answer. Output that is too long for a result goes to a file, and its head and tail are kept. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Capture Capture;

/* The file is created only for long output or, with `keeps_bytes`, for output that is not UTF-8. It is
 * removed with the capture. */
Capture *capture_new(const char *path, bool keeps_bytes);
void capture_free(Capture *capture);

void capture_add(Capture *capture, const char *bytes, size_t size);
/* Returns the file that holds the whole output, or NULL if the output is short or could not be written. */
const char *capture_finish(Capture *capture);
/* Returns why the file lacks some of the output, or NULL. */
const char *capture_loss(const Capture *capture);
/* The output as UTF-8, within the limit of a result. `loss_reason` is NULL, or says why the whole output was
 * not kept. */
char *capture_text(const Capture *capture, const char *loss_reason);
