/*
 * A fix is a task that answers remarks about the work: a review's findings, a test's failure or comments.
 * Whoever has the commits says which task wrote the lines that a remark is about, and these rules give the
 * remark to that task's member.
 */
#pragma once

#include "broker/rules/core/records.h"

typedef struct {
    const char *text;   /* as the task's description shows it */
    int64_t work;       /* the task that wrote the lines; 0 if none is known */
    const char *member; /* takes the remark in a team that has no commits */
    int64_t fix;        /* fixes_add sets this to the task that takes the remark */
} FixRemark;
typedef LIST_OF(FixRemark) FixRemarkList;

typedef struct {
    /* What every fix is made from. An assignee or a role takes all remarks, whoever wrote the lines. */
    NewTask template;
    /*
     * The review or test that asks for the fixes, or NULL if the lead does. A review becomes their parent,
     * and a test waits for them.
     */
    const Task *cause;
} FixOrder;

/* Adds one fix for each member that has remarks. The fixes get the next free ids. */
bool fixes_add(Context *ctx, const FixOrder *order, FixRemarkList remarks, GError **error);
/*
 * Gives the report of a failed test to the authors, and makes the test wait for their fixes. Returns false if
 * no fix was added.
 */
bool fixes_add_for_test(Context *ctx, Task *test);
/* Returns the heading, with the text quoted under it. Use this for any text that the lead did not write. */
const char *fix_quote(Context *ctx, const char *heading, const char *text);

/* Returns the task with this id if it has made commits and its member can still write. Otherwise NULL. */
const Task *work_find(Context *ctx, int64_t id);
/*
 * Returns the latest task that work_find accepts, preferring the tasks of these parcels. A test task is the
 * last choice, as it changes only tests.
 */
const Task *work_latest(Context *ctx, IntList parcels);
/* Makes the task continue this work, so that its agent is told of the work and of what the work was given. */
void work_continue(Context *ctx, Task *task, const Task *work);
