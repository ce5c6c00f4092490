/* What the parts of the master plan's parser share. */
#pragma once

#include "lead/plans/master.h"
#include "lead/plans/phrases.h"

/* The owners of a piece are the sub-plans that it is about, as sp1 and sp2 are for "sp1, sp2: api.c". */
typedef LIST_OF(SubPlan *) SubPlanList;

/* A heading, line or row as a sub-plan gets it. */
typedef struct {
    const Piece *piece;
    const char *text; /* what follows the ids of the owners */
    bool is_label;    /* it only names the owners of the pieces after it */
    bool is_done;     /* a heading above it says so */
} SubPlanPiece;

typedef LIST_OF(SubPlanPiece) SubPlanPieceList;

typedef struct PhaseReader PhaseReader;

PhaseReader *phase_reader_new(Arena *arena);
void phase_reader_free(PhaseReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PhaseReader, phase_reader_free)

/* Whether the text is a fact such as `Wave: 2`, and no more. */
bool is_fact(const PhaseReader *reader, const char *text);
bool is_marked_done(const PhaseReader *reader, const char *text);
/* Copies the gate score, wave and dependencies that the piece gives into the sub-plan. */
void facts_read(const PhaseReader *reader, const SubPlanPiece *owned, SubPlan *sub_plan);
/* Reads a sub-plan's phases from all its pieces of the section of phases. */
void phases_read(const PhaseReader *reader, SubPlanPieceList owned_pieces, SubPlan *sub_plan);
