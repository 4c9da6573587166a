#include "analysis/entries.h"

const char *exception_name(const struct trace_source *source, unsigned number, bool from_kernel)
{
	static const char *const names[] = {
		[0] = "reset",	     [1] = "debug_halt",      [EXCEPTION_CALL] = "syscall",
		[3] = "trap",	     [4] = "serror",	      [6] = "instruction_debug",
		[7] = "data_debug",  [10] = "alignment",      [11] = "instruction_fault",
		[12] = "data_fault", [EXCEPTION_IRQ] = "irq", [EXCEPTION_FIQ] = "fiq",
	};

	if (source->profile == PROFILE_M || number >= ARRAY_SIZE(names))
		return NULL;
	/* HVC and SMC have the number of SVC. */
	return number == EXCEPTION_CALL && from_kernel ? "call" : names[number];
}

/* A final * stands for anything. A compiler's suffix, such as ".isra.0", is passed over. */
static bool is_named(const char *symbol, const char *pattern)
{
	for (; *pattern && *pattern == *symbol; pattern++)
		symbol++;
	return *pattern ? *pattern == '*' : !*symbol || *symbol == '.';
}

enum kernel_role kernel_role_of(const char *symbol)
{
	/* Without their leading underscores. */
	static const struct {
		const char *pattern;
		enum kernel_role role;
	} functions[] = {
		{ "raw_spin_*", ROLE_HELPER },
		{ "raw_read_*", ROLE_HELPER },
		{ "raw_write_*", ROLE_HELPER },
		{ "spin_lock*", ROLE_HELPER },
		{ "spin_trylock*", ROLE_HELPER },
		{ "spin_unlock*", ROLE_HELPER },
		{ "read_lock_irq*", ROLE_HELPER },
		{ "read_unlock_irq*", ROLE_HELPER },
		{ "write_lock_irq*", ROLE_HELPER },
		{ "write_unlock_irq*", ROLE_HELPER },
		{ "arch_local_irq_*", ROLE_HELPER },
		{ "local_irq_*", ROLE_HELPER },
		{ "local_daif_*", ROLE_HELPER },
		{ "daif_local_irq_*", ROLE_HELPER },
		{ "pmr_local_irq_*", ROLE_HELPER },
		{ "handle_irq_event_percpu", ROLE_CALLS_IRQ_HANDLER },
		{ "handle_percpu_devid_irq", ROLE_CALLS_IRQ_HANDLER },
		{ "handle_percpu_devid_fasteoi_*", ROLE_CALLS_IRQ_HANDLER },
		{ "handle_fasteoi_nmi", ROLE_CALLS_IRQ_HANDLER },
		{ "el0t_64_sync_handler", ROLE_CALLS_EXCEPTION_HANDLER },
		{ "el0t_32_sync_handler", ROLE_CALLS_EXCEPTION_HANDLER },
		{ "el1h_64_sync_handler", ROLE_CALLS_EXCEPTION_HANDLER },
		{ "el0_sync_handler", ROLE_CALLS_EXCEPTION_HANDLER },
		{ "el1_sync_handler", ROLE_CALLS_EXCEPTION_HANDLER },
		{ "do_softirq", ROLE_RUNS_SOFTIRQS },
		{ "handle_softirqs", ROLE_RUNS_SOFTIRQS },
		{ "schedule", ROLE_OF_TASK },
		{ "preempt_schedule_irq", ROLE_OF_TASK },
		{ "finish_task_switch", ROLE_OF_TASK },
		{ "do_notify_resume", ROLE_OF_TASK },
		{ "exit_to_user_mode_loop", ROLE_OF_TASK },
		{ "ret_from_fork", ROLE_OF_TASK },
		{ "do_idle", ROLE_OF_TASK },
		{ "invoke_syscall", ROLE_CALLS_SYSCALL },
		{ "el0_svc_common", ROLE_CALLS_SYSCALL },
		{ "el0_svc*", ROLE_OF_TASK },
		{ "arm64_sys_*", ROLE_OF_TASK },
	};

	/* Unlike __do_softirq, it only sees whether there are any to run. */
	if (!symbol || is_named(symbol, "do_softirq"))
		return ROLE_NONE;
	symbol += strspn(symbol, "_");
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (is_named(symbol, functions[i].pattern))
			return functions[i].role;
	return strstr(symbol, "_eoi") || strstr(symbol, "_ack_") ? ROLE_OF_IRQ_CHIP : ROLE_NONE;
}
