#include "record/hardware/running.h"

#include <sys/mman.h>

#include "record/hardware/mappings.h"

struct describer {
	const struct plan *plan;
	struct record_origin origin;
	struct binaries *binaries;
	struct perf_writer *writer;
	char_vec text;
	/* Processes whose mappings we may not read. */
	unsigned unreadable;
};

static void describe_mapping(struct describer *describer, char *line)
{
	struct writer_mapping mapping;
	uint64_t inode;

	if (!mapping_from_line(line, &mapping, &inode))
		return;
	if (!(mapping.prot & PROT_EXEC) && !describer->plan->wants_data_maps)
		return;
	mapping.build_id =
		binaries_note(describer->binaries, describer->origin.pid, &mapping, inode, 0);
	perf_write_mapping(describer->writer, &describer->origin, &mapping);
}

static void describe_thread(struct describer *describer, pid_t pid, pid_t tid)
{
	char comm[64];

	describer->origin.pid = pid;
	describer->origin.tid = tid;
	if (sysfs_text(comm, sizeof(comm), "/proc/%d/task/%d/comm", pid, tid))
		perf_write_comm(describer->writer, &describer->origin, comm, false);
}

static bool describe_process(struct describer *describer, pid_t pid)
{
	struct arena arena = { 0 };
	name_list threads = { 0 };
	bool fits = sysfs_list(&arena, &threads, "/proc/%d/task", pid), readable = true;

	describe_thread(describer, pid, pid);
	describer->text.count = 0;
	vec_for_each(thread, &threads) {
		pid_t tid = strtol(*thread, NULL, 10);

		if (tid != pid)
			describe_thread(describer, pid, tid);
		/* A first thread that has ended shows no mappings. */
		if (readable && !describer->text.count)
			readable =
				sysfs_contents(&describer->text, "/proc/%d/task/%d/maps", pid, tid);
	}
	describer->unreadable += !readable && sysfs_exists("/proc/%d", pid);
	describer->origin.tid = pid;
	for (char *rest = describer->text.count ? describer->text.items : NULL; rest;)
		describe_mapping(describer, strsep(&rest, "\n"));
	vec_deinit(&threads);
	arena_deinit(&arena);
	return fits;
}

static bool describe_all(struct describer *describer)
{
	struct arena arena = { 0 };
	name_list names = { 0 };
	bool fits = sysfs_list(&arena, &names, "/proc");

	vec_for_each(name, &names) {
		pid_t pid = strtol(*name, NULL, 10);

		fits = fits && (pid <= 0 || describe_process(describer, pid));
	}
	vec_deinit(&names);
	arena_deinit(&arena);
	return fits;
}

struct sl_error *running_describe(const struct plan *plan, struct record_origin origin,
				  struct binaries *binaries, struct perf_writer *writer)
{
	struct describer describer = { plan, origin, binaries, writer, { 0 }, 0 };
	bool fits = !plan->cpu_wide || describe_all(&describer);

	vec_for_each(target, &plan->targets) {
		if (target == plan->targets.items || target->pid != target[-1].pid)
			fits = fits && describe_process(&describer, target->pid);
	}
	vec_deinit(&describer.text);
	if (describer.unreadable)
		plan_notice(plan,
			    "processes whose code is unknown, as only root may read their maps: %u",
			    describer.unreadable);
	return fits ? NULL : error_no_memory();
}
