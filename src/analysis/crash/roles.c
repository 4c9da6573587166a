#include "analysis/crash/roles.h"

#include "base/util.h"
#include "symbols/forms.h"

/* A version may follow the name. */
static enum crash_role role_of_name(const char *symbol)
{
	static const struct {
		const char *name;
		enum crash_role role;
	} functions[] = {
		{ "abort", CRASH_ROLE_ABORT },
		{ "__assert_fail", CRASH_ROLE_ABORT },
		{ "__assert2", CRASH_ROLE_ABORT },
		{ "__chk_fail", CRASH_ROLE_ABORT },
		{ "runtime.fatalpanic", CRASH_ROLE_ABORT },
		{ "runtime.fatalthrow", CRASH_ROLE_ABORT },
		{ "__stack_chk_fail", CRASH_ROLE_SMASH },
		{ "die", CRASH_ROLE_OOPS },
		{ "die_kernel_fault", CRASH_ROLE_OOPS },
		{ "make_task_dead", CRASH_ROLE_OOPS },
		{ "panic", CRASH_ROLE_PANIC },
		{ "vpanic", CRASH_ROLE_PANIC },
		{ "do_exit", CRASH_ROLE_EXIT },
		{ "force_sig_info", CRASH_ROLE_FORCES_SIGNAL },
		{ "force_sig_info_to_task", CRASH_ROLE_FORCES_SIGNAL },
		{ "force_sig_fault", CRASH_ROLE_FORCES_SIGNAL },
		{ "get_signal", CRASH_ROLE_TAKES_SIGNAL },
		{ "do_coredump", CRASH_ROLE_DUMPS_CORE },
		{ "vfs_coredump", CRASH_ROLE_DUMPS_CORE },
	};
	size_t length = strcspn(symbol, "@");

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (*symbol == *functions[i].name &&
		    strncmp(symbol, functions[i].name, length) == 0 && !functions[i].name[length])
			return functions[i].role;
	return CRASH_ROLE_NONE;
}

enum crash_role crash_role_of(const char *symbol)
{
	return symbol && !symbol_is_plt_entry(symbol) ? role_of_name(symbol) : CRASH_ROLE_NONE;
}

enum crash_role crash_role_of_plt_entry(const char *symbol)
{
	enum crash_role role =
		symbol && symbol_is_plt_entry(symbol) ? role_of_name(symbol) : CRASH_ROLE_NONE;

	return role == CRASH_ROLE_ABORT || role == CRASH_ROLE_SMASH ? role : CRASH_ROLE_NONE;
}
