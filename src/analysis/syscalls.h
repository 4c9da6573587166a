/* Which of Linux's system calls an A64 program makes, even where the kernel is not traced. */
#ifndef ANALYSIS_SYSCALLS_H
#define ANALYSIS_SYSCALLS_H

#include "code/code.h"

/*
 * As the kernel names it, such as "sys_write". The code from @start to @end has run in one go.
 * NULL unless it ends with SVC, and sets x8 to a known number.
 */
const char *syscall_function(struct code *code, uint64_t start, uint64_t end);

#endif
