/* Events that write samples: the kernel's own, any PMU's, and watchpoints. */
#include <ctype.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>

#include "os/sysfs.h"
#include "record/common/kallsyms.h"
#include "record/hardware/plan.h"

#define WATCHPOINT_ADVICE "write a watchpoint like mem:0x404040/8:w, or mem:total_forks/8:w"
#define DEFAULT_FREQUENCY_HZ 4000
#define DATA_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT)

/* The general registers. x86-64 refuses DS, ES, FS and GS. */
#if defined(__aarch64__)
#define USER_REGISTERS 0x1ffffffffULL
#elif defined(__x86_64__)
#define USER_REGISTERS 0xff0fffULL
#else
#define USER_REGISTERS 0xffffULL
#endif

enum cadence {
	/* It counts time or work, so it is sampled at a frequency. */
	PERIODIC,
	EACH,
	EACH_WITH_ADDRESS,
};

static const struct named_event {
	const char *name, *alias;
	uint32_t type, config;
	enum cadence cadence;
} named_events[] = {
	{ "cpu-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, PERIODIC },
	{ "task-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, PERIODIC },
	{ "page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS,
	  EACH_WITH_ADDRESS },
	{ "minor-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN,
	  EACH_WITH_ADDRESS },
	{ "major-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ,
	  EACH_WITH_ADDRESS },
	{ "alignment-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS,
	  EACH_WITH_ADDRESS },
	{ "emulation-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS, EACH },
	{ "context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, EACH },
	{ "cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, EACH },
	{ "dummy", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, EACH },
	{ "cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, PERIODIC },
	{ "instructions", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, PERIODIC },
	{ "cache-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, PERIODIC },
	{ "branch-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, PERIODIC },
};

static void set_sampling(struct plan *plan, struct live_event *event, enum cadence cadence)
{
	const struct sl_record_options *options = plan->options;
	struct perf_event_attr *attr = &event->attr.fields;

	if (options->period) {
		attr->sample_period = options->period;
	} else if (options->frequency_hz || cadence == PERIODIC) {
		uint64_t limit_hz = DEFAULT_FREQUENCY_HZ;

		sysfs_number(&limit_hz, "/proc/sys/kernel/perf_event_max_sample_rate");
		attr->freq = 1;
		attr->sample_freq = options->frequency_hz ? options->frequency_hz :
							    MIN(limit_hz, DEFAULT_FREQUENCY_HZ);
	}
	if (cadence == EACH_WITH_ADDRESS || options->data_addresses) {
		attr->sample_type |= DATA_FIELDS;
		plan->wants_data_maps = true;
	}
	if (options->user_registers) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = USER_REGISTERS;
	}
}

static const struct named_event *find_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(named_events); i++) {
		if (!strcmp(name, named_events[i].name) || !strcmp(name, named_events[i].alias))
			return &named_events[i];
	}
	return NULL;
}

/* All but GROUP:NAME, which is a tracepoint. NAME:uk is an event with modifiers. */
static bool claims_sampled(const char *text)
{
	const char *colon = text + strcspn(text, ":/");
	char name[EVENT_NAME_BYTES];

	(void)snprintf(name, sizeof(name), "%.*s", (int)(colon - text), text);
	return *colon != ':' || !colon[1 + strspn(colon + 1, "uk")] || find_named(name);
}

static struct sl_error *plan_sampled(struct plan *plan, const char *text)
{
	struct event_spec spec = { 0 };
	struct sl_error *error = plan_parse_event(plan, text, &spec);

	if (error)
		return error;
	const struct named_event *named = find_named(spec.pmu);
	struct pmu pmu = { plan->root, spec.pmu, named ? named->type : 0 };

	if (!named && !pmu_find(plan->root, spec.pmu, &pmu))
		return error_create(
			SL_ERROR_USAGE,
			"there is no event or PMU '%s'; try cs_etm//u, arm_spe//, page-faults, mem:ADDRESS/LENGTH:w or cpu-clock",
			spec.pmu);
	if (spec.sink[0])
		return error_create(SL_ERROR_USAGE, "event '%s': only cs_etm has sinks", text);
	struct live_event *event = plan_add_event(plan, &sampled_kind, text);

	if (!event)
		return error_no_memory();
	event->attr.fields.type = pmu.type;
	event->attr.fields.config = named ? named->config : 0;
	pmu_restrict_cpus(&pmu, &event->cpus);
	plan_set_levels(plan, event, spec.user, spec.kernel);
	set_sampling(plan, event, named ? named->cadence : PERIODIC);
	error = plan_set_terms(event, &pmu, &spec);
	/* With a fixed period, this field would make a software event sample every occurrence. */
	if (event->attr.fields.freq)
		event->attr.fields.sample_type |= PERF_SAMPLE_PERIOD;
	return error;
}

static const char *advise_sampled(int errnum)
{
	if (errnum == ENOENT || errnum == EOPNOTSUPP)
		return "this machine cannot sample it, as is usual in a VM; try cpu-clock";
	return errnum == EINVAL ?
		       "check its terms, and any frequency against kernel.perf_event_max_sample_rate" :
		       NULL;
}

const struct live_kind sampled_kind = {
	.claims = claims_sampled,
	.plan = plan_sampled,
	.advise = advise_sampled,
};

static bool claims_watchpoint(const char *text)
{
	return !strncmp(text, "mem:", 4);
}

static bool take_number(const char **at, uint64_t *ret)
{
	size_t length = strcspn(*at, ":/");
	char word[32];

	snprintf(word, sizeof(word), "%.*s", (int)length, *at);
	*at += length;
	return length < sizeof(word) && parse_number(word, ret);
}

/* NAME[+OFFSET], where the kernel or a loaded module has one symbol of that name. */
static struct sl_error *take_kernel_symbol(const struct plan *plan, const char **at, uint64_t *ret)
{
	int length = (int)strcspn(*at, "+:/");
	char *name = strndup(*at, length);
	struct sl_error *error = NULL;
	elf_functions found = { 0 };
	char_vec kallsyms = { 0 };

	sysfs_contents(&kallsyms, "%s/proc/kallsyms", plan->root);
	if (!name ||
	    !kallsyms_find(kallsyms.count ? kallsyms.items : "", name, NULL, KALLSYMS_ANY, &found))
		error = error_no_memory();
	else if (found.count == 1)
		*ret = found.items[0].offset;
	else
		error = error_create(
			SL_ERROR_USAGE,
			"/proc/kallsyms gives %zu addresses for '%s' (it shows them only to root, and variables only with CONFIG_KALLSYMS_ALL); " WATCHPOINT_ADVICE,
			found.count, name);
	*at += length;
	vec_deinit(&found);
	vec_deinit(&kallsyms);
	free(name);
	return error;
}

/* What follows any symbol: ADDRESS or +OFFSET, then [/LENGTH][:ACCESS][:MODIFIERS] */
static bool parse_watchpoint(const char *at, struct perf_event_attr *attr, bool *user, bool *kernel)
{
	bool has_number = !attr->bp_addr || *at == '+';
	uint64_t address = 0, length = 0;

	at += attr->bp_addr && *at == '+';
	if (has_number && !take_number(&at, &address))
		return false;
	if (*at == '/') {
		at++;
		if (!take_number(&at, &length) || !length)
			return false;
	}
	if (at[strspn(at, ":rwxuk")])
		return false;
	attr->bp_type = (strchr(at, 'r') ? HW_BREAKPOINT_R : 0) |
			(strchr(at, 'w') ? HW_BREAKPOINT_W : 0) |
			(strchr(at, 'x') ? HW_BREAKPOINT_X : 0);
	if (!attr->bp_type)
		attr->bp_type = HW_BREAKPOINT_RW;
	if (!length)
		length = attr->bp_type == HW_BREAKPOINT_X ? sizeof(long) : 4;
	attr->bp_addr += address;
	attr->bp_len = length;
	*user = strchr(at, 'u');
	*kernel = strchr(at, 'k');
	return true;
}

static struct sl_error *plan_watchpoint(struct plan *plan, const char *text)
{
	struct live_event *event = plan_add_event(plan, &watchpoint_kind, text);
	const char *at = text + strlen("mem:");
	bool user, kernel, is_symbol = isalpha((unsigned char)*at) || *at == '_';
	uint64_t address = 0;

	if (!event)
		return error_no_memory();
	struct sl_error *error = is_symbol ? take_kernel_symbol(plan, &at, &address) : NULL;

	if (error)
		return error;
	event->attr.fields.bp_addr = address;
	if (!parse_watchpoint(at, &event->attr.fields, &user, &kernel))
		return error_create(SL_ERROR_USAGE, "event '%s': " WATCHPOINT_ADVICE, text);
	event->attr.fields.type = PERF_TYPE_BREAKPOINT;
	plan_set_levels(plan, event, user, kernel || is_symbol);
	set_sampling(plan, event, EACH_WITH_ADDRESS);
	return NULL;
}

static const char *advise_watchpoint(int errnum)
{
	if (errnum == ENOSPC)
		return "the CPU has no watchpoint left (most have 4); watch fewer addresses";
	return errnum == EINVAL || errnum == EOPNOTSUPP ?
		       "the length must be 1, 2, 4 or 8 and the address a multiple of it, and x86 cannot watch reads alone" :
		       NULL;
}

const struct live_kind watchpoint_kind = {
	.claims = claims_watchpoint,
	.plan = plan_watchpoint,
	.advise = advise_watchpoint,
};
