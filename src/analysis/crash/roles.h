/* The functions whose running tells of a crash. */
#ifndef ANALYSIS_CRASH_ROLES_H
#define ANALYSIS_CRASH_ROLES_H

enum crash_role {
	CRASH_ROLE_NONE,
	/* A program gives up. */
	CRASH_ROLE_ABORT,
	/* A program or the kernel has found a canary changed. */
	CRASH_ROLE_SMASH,
	/* The rest count only in the kernel. */
	CRASH_ROLE_OOPS,
	CRASH_ROLE_PANIC,
	/* The task will run none of its own code again. */
	CRASH_ROLE_EXIT,
	/* A fault is turned into a signal; a signal is about to be delivered; it is a fatal one. */
	CRASH_ROLE_FORCES_SIGNAL,
	CRASH_ROLE_TAKES_SIGNAL,
	CRASH_ROLE_DUMPS_CORE,
};

/* @symbol may be NULL. */
enum crash_role crash_role_of(const char *symbol);
/* The same for "abort@plt" and the like, which only a program has. */
enum crash_role crash_role_of_plt_entry(const char *symbol);

#endif
