/* Lays changes over rows that pass by in the order of their keys, and gives a visitor the outcome. */
#pragma once

#include "broker/store/changes.h"

typedef struct Overlay Overlay;

/* `changes` must outlast it. */
Overlay *overlay_new(Bytes changes, RowVisitor visit, void *data);
void overlay_free(Overlay *overlay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overlay, overlay_free)

/* A RowVisitor. */
bool overlay_pass(void *overlay, Row row, GError **error);
/* After the last row. */
bool overlay_finish(Overlay *overlay, GError **error);
