/* A turn's answer. Output that is too long for a result goes to a file, and its head and tail are kept. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Capture Capture;

/* The file is made only if it is needed, and goes with the capture. */
Capture *capture_new(const char *path);
void capture_free(Capture *capture);

void capture_add(Capture *capture, const char *bytes, size_t size);
/* Ends it. Returns the file that holds the whole output, or NULL if the text does or it is lost. */
const char *capture_finish(Capture *capture);
/* UTF-8, within the limit of a result. `lost` says why the whole output is not kept, if it is not. */
char *capture_text(const Capture *capture, const char *lost);
