/* `worker-shim step NAME`. Each reads its job from standard input and returns the exit status. */
#pragma once

/*
 * Runs a CheckJob. It prints the feedback and returns STEP_VETOED, or prints any notes and returns 0, or
 * prints the cause of a failure and returns 1.
 */
int step_checks(void);
/* Uploads the file of a ShimJob. Prints its hash and returns 0, or the cause and 1. */
int step_upload(void);
/* Runs a step of code/steps.h, which may also return STEP_VETOED or STEP_CONFLICTED. */
int step_code(const char *name);
