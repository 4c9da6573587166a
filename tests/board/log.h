/* The log of what ran. It owes nothing to the encoder; docs/testing.md has its format. */
#ifndef BOARD_LOG_H
#define BOARD_LOG_H

#include "base/util.h"

/* All of the kernel counts as this one page. */
#define LOG_KERNEL_PAGE 0xffff000000000000
#define LOG_PAGE_MASK (~0xfffULL)

/* Only the CPU that asked for them adds to these. */
struct log_counts {
	uint64_t ran, traced;
};

void log_open(const char *path);
/* Adds the register whose every write ends a part of the log. */
void log_add_marker(void);
/* The counts of what runs on @cpu now. They last. */
struct log_counts *log_counts_of(unsigned cpu, uint32_t tid, uint64_t page);
void log_note_exec(unsigned cpu, uint32_t tid);

#endif
