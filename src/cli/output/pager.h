/* The pager, chosen as git chooses it. There is at most one. */
#ifndef CLI_OUTPUT_PAGER_H
#define CLI_OUTPUT_PAGER_H

#include "cli.h"

/* The descriptor to write to: the pager's input, or standard output if there is no pager. */
int pager_start(void);
/* Ends the pager's input, and waits for the user to leave it. Fails if it could not be run. */
enum status pager_wait(void);

#endif
