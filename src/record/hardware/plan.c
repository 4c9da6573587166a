#include "record/hardware/plan.h"

#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/lines.h"

#define ALIAS_BYTES 256

/* The last takes whatever is left. */
static const struct live_kind *const kinds[] = {
	&etm_kind, &spe_kind, &watchpoint_kind, &sampled_kind, &tracepoint_kind,
};

struct live_event *plan_add_event(struct plan *plan, const struct live_kind *kind, const char *name)
{
	struct live_event *event = arena_alloc(&plan->arena, sizeof(*event));

	if (!event || !name || !vec_push(&plan->events, event))
		return NULL;
	event->name = name;
	event->kind = kind;
	event->cpus = plan->cpus;
	event->attr.fields.sample_period = 1;
	event->attr.fields.exclude_kernel = 1;
	event->attr.fields.exclude_hv = 1;
	return event;
}

/* Capabilities, sysctls and security modules all have a say, so ask. */
static bool may_record_kernel(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

void plan_set_levels(const struct plan *plan, struct live_event *event, bool user, bool kernel)
{
	if (!user && !kernel) {
		user = true;
		kernel = may_record_kernel();
		if (!kernel)
			plan_notice(plan, "%s: user space only, as the kernel needs more privilege",
				    event->name);
	}
	event->attr.fields.exclude_user = !user;
	event->attr.fields.exclude_kernel = !kernel;
	/* A kernel may run at EL2. */
	event->attr.fields.exclude_hv = !kernel;
}

struct sl_error *plan_parse_event(struct plan *plan, const char *text, struct event_spec *ret)
{
	size_t length = strcspn(text, ":/");
	const char *modifiers = text + length + 1;

	if (text[length] != ':')
		return event_spec_parse(text, ret);
	if (modifiers[strspn(modifiers, "uk")])
		return error_create(SL_ERROR_USAGE, "event '%s': only u and k may follow the colon",
				    text);
	text = arena_format(&plan->arena, "%.*s//%s", (int)length, text, modifiers);
	return text ? event_spec_parse(text, ret) : error_no_memory();
}

static struct sl_error *set_term(struct live_event *event, const struct pmu *pmu,
				 const struct event_term *term)
{
	bool is_frequency = !strcmp(term->name, "freq");

	if (!strcmp(term->name, "aux-action")) {
		event->attr.aux.action = term->value;
		return NULL;
	}
	if (!is_frequency && strcmp(term->name, "period") != 0)
		return pmu_set(pmu, &event->attr, term->name, term->value);
	if (!term->value)
		return error_create(SL_ERROR_USAGE, "%s: %s must be at least 1", event->name,
				    term->name);
	event->attr.fields.freq = is_frequency;
	event->attr.fields.sample_period = term->value;
	return NULL;
}

static struct sl_error *set_alias(struct live_event *event, const struct pmu *pmu, const char *name,
				  const char *terms)
{
	char text[EVENT_NAME_BYTES + ALIAS_BYTES + sizeof("//")];
	struct event_spec spec;

	(void)snprintf(text, sizeof(text), "%s/%s/", name, terms);
	struct sl_error *error = event_spec_parse(text, &spec);

	for (unsigned i = 0; !error && i < spec.term_count; i++)
		error = set_term(event, pmu, &spec.terms[i]);
	return error;
}

struct sl_error *plan_set_terms(struct live_event *event, const struct pmu *pmu,
				const struct event_spec *spec)
{
	struct sl_error *error = NULL;

	for (unsigned i = 0; !error && i < spec->term_count; i++) {
		const struct event_term *term = &spec->terms[i];
		char alias[ALIAS_BYTES];

		if (!term->has_value && pmu_find_alias(pmu, term->name, alias, sizeof(alias)))
			error = set_alias(event, pmu, term->name, alias);
		else
			error = set_term(event, pmu, term);
	}
	return error;
}

bool plan_acts_on_trace(const struct live_event *event)
{
	return event->attr.aux.action & (AUX_PAUSE | AUX_RESUME);
}

static struct sl_error *choose_cpus(struct plan *plan)
{
	const char *wanted = plan->options->cpus;

	if (!sysfs_cpus(&plan->online, "%s" SYSFS_CPUS "/online", plan->root))
		return error_create(SL_ERROR_SYSTEM,
				    "cannot read %s" SYSFS_CPUS "/online; is sysfs mounted?",
				    plan->root);
	plan->cpus = plan->online;
	if (wanted && !cpu_set_parse(wanted, &plan->cpus))
		return error_create(SL_ERROR_USAGE, "'%s' is no list of CPUs; write it like 0,2-3",
				    wanted);
	for_each_cpu(cpu, &plan->cpus) {
		if (!cpu_set_has(&plan->online, cpu))
			return error_create(SL_ERROR_USAGE,
					    "CPU %u is not online; see " SYSFS_CPUS "/online", cpu);
	}
	return NULL;
}

static struct sl_error *add_target(struct plan *plan, pid_t id, bool whole_process)
{
	char status[1024];
	const char *group = sysfs_text(status, sizeof(status), "/proc/%d/status", id) ?
				    strstr(status, "\nTgid:") :
				    NULL;

	if (!group)
		return error_create(SL_ERROR_USAGE, "there is no %s %d",
				    whole_process ? "process" : "thread", id);
	struct target target = { strtol(group + strlen("\nTgid:"), NULL, 10), id };
	name_list threads = { 0 };
	bool fits = whole_process ? sysfs_list(&plan->arena, &threads, "/proc/%d/task", id) :
				    vec_push(&plan->targets, target);

	vec_for_each(thread, &threads) {
		target.tid = strtol(*thread, NULL, 10);
		fits = fits && vec_push(&plan->targets, target);
	}
	vec_deinit(&threads);
	return fits ? NULL : error_no_memory();
}

static struct sl_error *add_targets(struct plan *plan, const char *list, bool whole_processes)
{
	struct sl_error *error = NULL;

	for (const char *at = list; at && !error;) {
		char *end;
		long id = strtol(at, &end, 10);

		if (id <= 0 || id > INT_MAX || (*end && *end != ','))
			return error_create(SL_ERROR_USAGE,
					    "'%s' is no list of ids; write it like 412,977", list);
		error = add_target(plan, id, whole_processes);
		at = *end ? end + 1 : NULL;
	}
	return error;
}

static int compare_targets(const void *left, const void *right)
{
	const struct target *a = left, *b = right;

	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->tid, b->tid);
}

static struct sl_error *choose_targets(struct plan *plan)
{
	const struct sl_record_options *options = plan->options;
	bool attaches = options->pids || options->tids;
	size_t kept = 0;

	plan->per_thread = options->scope == SL_RECORD_PER_THREAD;
	plan->cpu_wide = options->scope == SL_RECORD_CPU_WIDE || (options->cpus && !attaches);
	/* The kernel will not map an inherited event that is bound to no CPU. */
	plan->inherits = !plan->cpu_wide && !plan->per_thread && (options->pids || !options->tids);
	if (plan->cpu_wide && attaches)
		return error_create(SL_ERROR_USAGE,
				    "-a records every process; leave out -p and -t");
	if (plan->per_thread && options->cpus)
		return error_create(SL_ERROR_USAGE, "--per-thread and -C exclude each other");
	struct sl_error *error = add_targets(plan, options->pids, true);

	if (!error)
		error = add_targets(plan, options->tids, false);
	vec_sort(&plan->targets, compare_targets);
	vec_for_each(target, &plan->targets) {
		if (!kept || plan->targets.items[kept - 1].tid != target->tid)
			plan->targets.items[kept++] = *target;
	}
	plan->targets.count = kept;
	if (!error && attaches && !kept)
		return error_create(SL_ERROR_USAGE, "the process to record has ended");
	return error;
}

/* Commas between a PMU's slashes separate terms. A watchpoint's slash is not a PMU's. */
static size_t event_length(const char *text)
{
	const char *at =
		text + strcspn(text, watchpoint_kind.claims(text + strspn(text, " ")) ? "," : ",/");

	if (*at == '/')
		at = strchrnul(at + 1, '/');
	return at + strcspn(at, ",") - text;
}

static struct sl_error *add_events(struct plan *plan, const char *list)
{
	for (const char *at = list;; at++) {
		size_t length = event_length(at);
		struct text word = text_trim((struct text){ at, length });
		const char *text = arena_copy(&plan->arena, word.start, word.length);
		size_t kind = 0;

		if (!text)
			return error_no_memory();
		while (kind + 1 < ARRAY_SIZE(kinds) && !kinds[kind]->claims(text))
			kind++;
		struct sl_error *error = kinds[kind]->plan(plan, text);

		at += length;
		if (error || !*at)
			return error;
	}
}

/* Also puts the events in order, as the leader of a group is opened first. */
static struct sl_error *check_actions(struct plan *plan)
{
	struct live_event **events = plan->events.items;
	const struct live_event *paused = NULL;
	size_t leaders = 0;
	bool resumes = false;

	for (size_t i = 0; i < plan->events.count; i++) {
		struct live_event *event = events[i];
		uint32_t action = event->attr.aux.action;

		if (action && event->has_aux == plan_acts_on_trace(event))
			return error_create(
				SL_ERROR_USAGE,
				"%s: start-paused is for cs_etm, and pause and resume are for the events beside it",
				event->name);
		if (action && !plan->wants_code)
			return error_create(SL_ERROR_USAGE,
					    "%s: aux-action is for cs_etm, which is not recorded",
					    event->name);
		paused = action == AUX_START_PAUSED ? event : paused;
		resumes |= action == AUX_RESUME;
		if (!event->has_aux)
			continue;
		for (size_t j = i; j > leaders; j--)
			events[j] = events[j - 1];
		events[leaders++] = event;
	}
	if (paused && !resumes)
		return error_create(
			SL_ERROR_USAGE,
			"%s would never trace; add an event that resumes it, as in -e syscalls:sys_enter_openat/aux-action=resume/",
			paused->name);
	return NULL;
}

static struct sl_error *check_events(struct plan *plan)
{
	struct cpu_set with_aux = { 0 };
	bool filtered = false;

	vec_for_each(item, &plan->events) {
		const struct live_event *event = *item;

		if (!cpu_set_count(&event->cpus))
			return error_create(SL_ERROR_USAGE, "%s exists on none of the chosen CPUs",
					    event->name);
		for_each_cpu(cpu, &event->cpus) {
			if (!event->has_aux)
				break;
			if (cpu_set_has(&with_aux, cpu) || (plan->per_thread && plan->has_aux))
				return error_create(
					SL_ERROR_USAGE,
					"%s needs the trace buffer that another event has; record one of them at a time",
					event->name);
			cpu_set_add(&with_aux, cpu);
		}
		plan->has_aux |= event->has_aux;
		plan->has_kernel |= !event->attr.fields.exclude_kernel;
		filtered |= event->filter != NULL;
	}
	if (plan->options->filter && !filtered)
		return error_create(SL_ERROR_USAGE,
				    "--filter is for cs_etm, which is not recorded");
	if (plan->options->snapshot && !plan->wants_code)
		return error_create(SL_ERROR_USAGE, "%s is for cs_etm, which is not recorded",
				    plan->options->triggers ? "--trigger" : "--snapshot");
	if (plan->options->triggers && plan->cpu_wide && !plan->options->command &&
	    !plan->options->dry_run)
		return error_create(
			SL_ERROR_USAGE,
			"--trigger watches a program; name one after --, or use -p in place of -a or -C");
	return NULL;
}

/* On every CPU, since code that runs on a recorded one may be mapped on any. */
static struct sl_error *add_side_band(struct plan *plan)
{
	struct live_event *event = plan_add_event(plan, NULL, "dummy:u");

	if (!event)
		return error_no_memory();
	struct perf_event_attr *attr = &event->attr.fields;

	event->cpus = plan->online;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_DUMMY;
	attr->mmap = attr->mmap2 = attr->build_id = 1;
	attr->comm = attr->comm_exec = attr->task = 1;
	attr->mmap_data = plan->wants_data_maps;
	attr->context_switch = plan->wants_switches;
	attr->ksymbol = plan->has_kernel;
	return NULL;
}

static void complete_attr(const struct plan *plan, struct perf_event_attr *attr)
{
	attr->size = sizeof(union event_attr);
	attr->sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
	if (!plan->timeless)
		attr->sample_type |= PERF_SAMPLE_TIME;
	/* As perf has it: only a thread's SPE records name no CPU. */
	if (!plan->per_thread || !plan->has_aux || plan->wants_code)
		attr->sample_type |= PERF_SAMPLE_CPU;
	attr->sample_id_all = 1;
	attr->read_format = PERF_FORMAT_ID;
	attr->disabled = 1;
	attr->inherit = plan->inherits;
	attr->enable_on_exec = !plan->cpu_wide && !plan->targets.count;
}

struct sl_error *plan_choose_scope(const struct sl_record_options *options, struct plan *ret)
{
	*ret = (struct plan){
		.options = options,
		.root = options->system_root ? options->system_root : "",
	};
	struct sl_error *error = choose_cpus(ret);

	return error ? error : choose_targets(ret);
}

struct sl_error *plan_make(const struct sl_record_options *options, struct plan *ret)
{
	struct sl_error *error = plan_choose_scope(options, ret);

	if (!error)
		error = add_events(ret, options->event ? options->event : "cs_etm//u");
	if (!error)
		error = check_events(ret);
	if (!error)
		error = check_actions(ret);
	if (!error)
		error = add_side_band(ret);
	vec_for_each(event, &ret->events)
		complete_attr(ret, &(*event)->attr.fields);
	return error;
}

void plan_deinit(struct plan *plan)
{
	vec_for_each(item, &plan->events) {
		struct live_event *event = *item;

		if (event->kind && event->kind->release)
			event->kind->release(event);
		vec_deinit(&event->ids);
	}
	vec_deinit(&plan->events);
	vec_deinit(&plan->targets);
	vec_deinit(&plan->etrs);
	arena_deinit(&plan->arena);
}
