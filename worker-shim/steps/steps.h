/* `worker-shim step NAME`. Each reads its job from standard input and returns the exit status. */
#pragma once

/* Runs a CheckJob. Prints the feedback and returns STEP_VETOED, any notes and 0, or the cause and 1. */
int step_checks(void);
/* Uploads the file of a ShimJob. Prints its hash and returns 0, or the cause and 1. */
int step_upload(void);
/* One of those in code/steps.h. It returns STEP_VETOED and STEP_CONFLICTED too. */
int step_code(const char *name);
