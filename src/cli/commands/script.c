#include <sightline_samples.h>

#include "job.h"
#include "output/call_trace.h"
#include "output/event_writer.h"
#include "output/hit_rows.h"
#include "output/irq_states.h"
#include "output/sample_rows.h"

#define ALL_ROWS UINT64_MAX
#define ONLY_EVENTS_GO_BACK \
	"--last and --reverse are for a trace's branches and ranges; for calls, probe hits or samples, pipe the listing to tail or tac"
#define ONLY_EVENTS_HAVE_FIELDS \
	"--fields is for a trace's branches and ranges; for calls, probe hits or samples, use --format csv or --format json, and pick the fields from that"
#define ONLY_EVENTS_HAVE_CONTEXTS \
	"--context is for a trace's branches and ranges; `sightline report -g --context` shows the calls in a context"

struct settings {
	bool probes;
	bool ranges, calls, returns, reverse;
	struct call_limits call_limits;
	uint64_t last;
	const char *time, *contexts;
	struct words field_lists;
	struct field_choice fields;
};

static const struct flag flags[] = {
	{ 0, "ranges", NULL, FLAG_SWITCH, offsetof(struct settings, ranges),
	  "list instruction ranges and all between them, not branches" },
	{ 0, "call-trace", NULL, FLAG_SWITCH, offsetof(struct settings, calls),
	  "list calls, indented by their depth" },
	{ 0, "call-ret-trace", NULL, FLAG_SWITCH, offsetof(struct settings, returns),
	  "list calls and their ends, with what each took" },
	CALL_LIMIT_FLAGS(offsetof(struct settings, call_limits)),
	{ 0, "last", "N", FLAG_NUMBER, offsetof(struct settings, last),
	  "show only the last N rows" },
	{ 0, "reverse", NULL, FLAG_SWITCH, offsetof(struct settings, reverse),
	  "list backwards, the latest row first" },
	{ 'F', "fields", "LIST", FLAG_LIST, offsetof(struct settings, field_lists),
	  "what rows show, as in ip,sym; or changes, as in +srcline,+disasm,+name,-dso" },
	CONTEXT_FLAG(offsetof(struct settings, contexts)),
	PROBES_FLAG(offsetof(struct settings, probes)),
	TIME_FLAG(offsetof(struct settings, time)),
	{ 0 },
};

/* Why calls, probe hits or samples cannot be listed with these settings; or NULL. */
static const char *needs_events(const struct settings *settings)
{
	if (settings->reverse || settings->last != ALL_ROWS)
		return ONLY_EVENTS_GO_BACK;
	if (settings->field_lists.count)
		return ONLY_EVENTS_HAVE_FIELDS;
	return settings->contexts ? ONLY_EVENTS_HAVE_CONTEXTS : NULL;
}

static bool lists_hits(const struct job *job, const struct settings *settings)
{
	return settings->probes || (!settings->ranges && sl_recording_is_of_probes(job->recording));
}

static bool lists_samples(const struct job *job, const struct settings *settings)
{
	return !settings->ranges && sl_recording_is_sampled(job->recording);
}

static struct sl_error *work(struct job *job, void *context)
{
	const struct settings *settings = context;
	struct sl_listing_options options = {
		.size = sizeof(options),
		.branches = !settings->ranges,
		.filter = job->filter,
		.time = settings->time,
		.contexts = settings->contexts,
		.last = settings->last != ALL_ROWS ? &settings->last : NULL,
		.reverse = settings->reverse,
		.top = job->view.top != ALL_ROWS ? &job->view.top : NULL,
	};

	if (settings->calls || settings->returns)
		return list_calls(job, settings->time, settings->returns, &settings->call_limits);
	if (needs_events(settings) && (lists_hits(job, settings) || lists_samples(job, settings))) {
		out_format(&job->notes, "sightline: %s\n", needs_events(settings));
		job->failed = true;
		return NULL;
	}
	if (lists_hits(job, settings))
		return list_hits(job, settings->time);
	if (lists_samples(job, settings))
		return list_samples(job, settings->time);
	return list_events(job, options, settings->fields);
}

static enum status check_settings(void *context)
{
	struct settings *settings = context;
	enum status status;

	if (settings->ranges && (settings->calls || settings->returns))
		return complain(STATUS_USAGE, "script lists either ranges or calls; choose one");
	if (needs_events(settings) && (settings->calls || settings->returns || settings->probes))
		return complain(STATUS_USAGE, "%s", needs_events(settings));
	status = field_choice_parse(&settings->field_lists, &settings->fields);
	return status ? status :
			call_limits_check(&settings->call_limits,
					  settings->calls || settings->returns);
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { .last = ALL_ROWS };
	enum status status = job_run(command, arguments,
				     &(struct job_plan){ .flags = flags,
							 .settings = &settings,
							 .takes_filters = true,
							 .has_json_lines = true,
							 .prepare = check_settings,
							 .work = work });

	free(settings.field_lists.items);
	return status;
}

const struct command script_command = {
	.name = "script",
	.summary = "what happened, in order?",
	.examples = "  sightline script --symbols malloc,free\n"
		    "  sightline script --last 100 --tid 4242 -F +srcline,+disasm\n"
		    "  sightline script --ranges --cpu 2 --format jsonl\n",
	.run = run,
};
