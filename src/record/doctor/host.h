/* What a machine is, apart from its drivers' own files: its kernel and its firmware. */
#ifndef RECORD_DOCTOR_HOST_H
#define RECORD_DOCTOR_HOST_H

#include "os/sysfs.h"

enum answer {
	ANSWER_UNKNOWN,
	ANSWER_NO,
	ANSWER_YES,
};

/* Hardware that the device tree or ACPI describes, with a driver or without. */
enum described {
	DESCRIBES_UNIT = 1 << 0,
	DESCRIBES_TRBE = 1 << 1,
	DESCRIBES_SPE = 1 << 2,
};

struct doctor_host {
	/* Each is empty if unknown. */
	char arch[72], release[72];
	/* What gives a virtual machine away; empty if nothing does. */
	char hypervisor[160];
	bool is_arm;
	/* Whether the kernel is unmapped while user space runs. */
	enum answer kpti;
	/* A mask of enum described. */
	unsigned described;
	/* The kernel's configuration, with a newline before and a NUL after; empty if not found. */
	char_vec config;
};

/* False when memory runs out. Free the config even then. */
bool doctor_host_read(const char *root, struct arena *arena, struct doctor_host *ret);
/* 'y', 'm' or 'n' for CONFIG_@option, or 0 if the configuration was not found. */
char doctor_host_option(const struct doctor_host *host, const char *option);

#endif
