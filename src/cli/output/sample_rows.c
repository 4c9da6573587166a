#include "output/sample_rows.h"

#include <inttypes.h>
#include <sightline_samples.h>

#include "output/escape.h"
#include "output/table.h"

#define BILLION 1000000000ULL

enum field {
	FIELD_COMM,
	FIELD_PID,
	FIELD_TID,
	FIELD_CPU,
	FIELD_TIME,
	FIELD_EVENT,
	FIELD_PERIOD,
	FIELD_IP,
	FIELD_DSO,
	FIELD_SYMBOL,
	FIELD_OFFSET,
	FIELD_ADDRESS,
	FIELD_OPERATION,
	FIELD_LEVEL,
	FIELD_TLB,
	FIELD_PHYSICAL_ADDRESS,
	FIELD_LATENCY,
	FIELD_DATA_SOURCE,
	FIELD_CALL_CHAIN,
	FIELD_BRANCHES,
	FIELD_BRANCH_KIND,
	FIELD_TARGET,
	FIELD_TARGET_SYMBOL,
	FIELD_TAKEN,
	FIELD_MISPREDICTED,
	FIELD_COUNT,
};

/* A column is there if the recording has what it @needs. */
static const struct {
	const char *name;
	uint32_t needs;
} fields[FIELD_COUNT] = {
	[FIELD_COMM] = { "comm", 0 },
	[FIELD_PID] = { "pid", 0 },
	[FIELD_TID] = { "tid", 0 },
	[FIELD_CPU] = { "cpu", 0 },
	[FIELD_TIME] = { "time_ns", 0 },
	[FIELD_EVENT] = { "event", 0 },
	[FIELD_PERIOD] = { "period", 0 },
	[FIELD_IP] = { "ip", 0 },
	[FIELD_DSO] = { "dso", 0 },
	[FIELD_SYMBOL] = { "symbol", 0 },
	[FIELD_OFFSET] = { "symbol_offset", 0 },
	[FIELD_ADDRESS] = { "address", SL_SAMPLE_ADDRESS },
	[FIELD_OPERATION] = { "operation", SL_SAMPLE_ADDRESS },
	[FIELD_LEVEL] = { "level", SL_SAMPLE_ADDRESS },
	[FIELD_TLB] = { "tlb", SL_SAMPLE_ADDRESS },
	[FIELD_PHYSICAL_ADDRESS] = { "physical_address", SL_SAMPLE_PHYSICAL_ADDRESS },
	[FIELD_LATENCY] = { "latency", SL_SAMPLE_LATENCY },
	[FIELD_DATA_SOURCE] = { "data_source", SL_SAMPLE_DATA_SOURCE },
	[FIELD_CALL_CHAIN] = { "call_chain", SL_SAMPLE_CALL_CHAIN },
	[FIELD_BRANCHES] = { "branches", SL_SAMPLE_BRANCHES },
	[FIELD_BRANCH_KIND] = { "branch_kind", SL_SAMPLE_BRANCH },
	[FIELD_TARGET] = { "target", SL_SAMPLE_BRANCH },
	[FIELD_TARGET_SYMBOL] = { "target_symbol", SL_SAMPLE_BRANCH },
	[FIELD_TAKEN] = { "taken", SL_SAMPLE_BRANCH },
	[FIELD_MISPREDICTED] = { "mispredicted", SL_SAMPLE_BRANCH },
};

struct listing {
	struct job *job;
	struct column columns[FIELD_COUNT];
	struct table table;
	struct out chain, branches;
	size_t rows;
};

static struct cell cell_if(const struct sl_sample *sample, uint32_t field, struct cell cell)
{
	return sample->fields & field ? cell : cell_unknown();
}

static const char *list_chain(struct out *out, const struct sl_sample *sample)
{
	for (size_t i = 0; i < sample->call_chain_length; i++) {
		out_bytes(out, " ", i > 0);
		out_address(out, sample->call_chain[i].address);
	}
	return out_take(out);
}

static const char *list_branches(struct out *out, const struct sl_sample *sample)
{
	for (size_t i = 0; i < sample->branch_count; i++) {
		out_bytes(out, " ", i > 0);
		out_address(out, sample->branches[i].from.address);
		out_char(out, '/');
		out_address(out, sample->branches[i].to.address);
	}
	return out_take(out);
}

static void write_row(struct listing *listing, const struct sl_sample *sample)
{
	const struct sl_location *location = sample->ip.location, *target = sample->target.location;
	struct cell cells[FIELD_COUNT] = {
		[FIELD_COMM] = cell_text(sample->comm),
		[FIELD_PID] = cell_id(sample->pid),
		[FIELD_TID] = cell_id(sample->tid),
		[FIELD_CPU] = cell_id(sample->cpu),
		[FIELD_TIME] = cell_if(sample, SL_SAMPLE_TIME, cell_count(sample->time_ns)),
		[FIELD_EVENT] = cell_text(sample->event),
		[FIELD_PERIOD] = cell_count(sample->period),
		[FIELD_IP] = cell_address(sample->ip.address),
		[FIELD_DSO] = cell_text(location->dso),
		[FIELD_SYMBOL] = cell_text(location->symbol),
		[FIELD_OFFSET] =
			location->symbol ? cell_count(location->symbol_offset) : cell_unknown(),
		[FIELD_ADDRESS] = cell_if(sample, SL_SAMPLE_ADDRESS, cell_address(sample->address)),
		[FIELD_OPERATION] = cell_text(sample->operation),
		[FIELD_LEVEL] = cell_text(sample->level),
		[FIELD_TLB] = cell_text(sample->tlb),
		[FIELD_PHYSICAL_ADDRESS] = cell_if(sample, SL_SAMPLE_PHYSICAL_ADDRESS,
						   cell_address(sample->physical_address)),
		[FIELD_LATENCY] =
			cell_if(sample, SL_SAMPLE_LATENCY, cell_count(sample->latency_cycles)),
		[FIELD_DATA_SOURCE] =
			cell_if(sample, SL_SAMPLE_DATA_SOURCE, cell_address(sample->data_source)),
		[FIELD_CALL_CHAIN] = cell_text(list_chain(&listing->chain, sample)),
		[FIELD_BRANCHES] = cell_text(list_branches(&listing->branches, sample)),
		[FIELD_BRANCH_KIND] = cell_text(sample->branch_kind),
		[FIELD_TARGET] = target ? cell_address(sample->target.address) : cell_unknown(),
		[FIELD_TARGET_SYMBOL] = cell_text(target ? target->symbol : NULL),
		[FIELD_TAKEN] = cell_if(sample, SL_SAMPLE_BRANCH, cell_bool(sample->taken)),
		[FIELD_MISPREDICTED] =
			cell_if(sample, SL_SAMPLE_BRANCH, cell_bool(sample->mispredicted)),
	};

	table_row(&listing->job->view, &listing->table, listing->rows, cells);
}

static void write_point(struct output_view *view, const struct sl_point *point)
{
	struct out *out = &view->out;

	out_format(out, "%16" PRIx64 " ", point->address);
	style_text(view, out, STYLE_SYMBOL, or_unknown(point->location->symbol));
	if (point->location->symbol) {
		out_char(out, '+');
		out_address(out, point->location->symbol_offset);
	}
	out_text(out, " (");
	style_text(view, out, STYLE_PATH, or_unknown(point->location->dso));
	out_char(out, ')');
}

static void write_access(struct out *out, const struct sl_sample *sample)
{
	if (!(sample->fields & SL_SAMPLE_ADDRESS) || !sample->address)
		return;
	out_format(out, " %s ", sample->operation ? sample->operation : "data");
	out_address(out, sample->address);
	if (sample->level)
		out_format(out, ", %s", sample->level);
	if (sample->tlb)
		out_format(out, ", TLB %s", sample->tlb);
	if (sample->latency_cycles)
		out_format(out, ", %" PRIu64 " cycles", sample->latency_cycles);
}

static void write_branch(struct output_view *view, const struct sl_sample *sample)
{
	if (!sample->branch_kind)
		return;
	out_format(&view->out, " %s branch, %staken%s", sample->branch_kind,
		   sample->taken ? "" : "not ", sample->mispredicted ? ", mispredicted" : "");
	if (!sample->target.location)
		return;
	out_text(&view->out, " => ");
	write_point(view, &sample->target);
}

static void write_lines(struct output_view *view, const struct sl_sample *sample)
{
	struct out *out = &view->out;
	size_t width = strlen(or_unknown(sample->comm));

	out_spaces(out, width < 16 ? 16 - width : 0);
	escape_terminal(out, or_unknown(sample->comm));
	out_format(out, " %7d", sample->tid);
	if (sample->cpu != SL_UNKNOWN)
		out_format(out, " [%03d]", sample->cpu);
	if (sample->fields & SL_SAMPLE_TIME)
		out_format(out, " %5llu.%09llu:", sample->time_ns / BILLION,
			   sample->time_ns % BILLION);
	out_format(out, " %10" PRIu64 " ", sample->period);
	escape_terminal(out, sample->event);
	out_text(out, ": ");
	write_point(view, &sample->ip);
	write_access(out, sample);
	write_branch(view, sample);
	out_char(out, '\n');
	for (size_t i = 0; i < sample->call_chain_length; i++) {
		out_char(out, '\t');
		write_point(view, &sample->call_chain[i]);
		out_char(out, '\n');
	}
	for (size_t i = 0; i < sample->branch_count; i++) {
		out_char(out, '\t');
		write_point(view, &sample->branches[i].from);
		out_text(out, " => ");
		write_point(view, &sample->branches[i].to);
		out_char(out, '\n');
	}
}

/* It goes on past the last row that --top allows, for the sake of the ledger. */
static bool take_sample(void *context, const struct sl_sample *sample)
{
	struct listing *listing = context;
	struct output_view *view = &listing->job->view;

	if (listing->rows >= view->top)
		return true;
	if (view->format == FORMAT_TEXT) {
		write_lines(view, sample);
	} else {
		if (!listing->rows)
			table_begin(view, &listing->table);
		write_row(listing, sample);
	}
	listing->rows++;
	return !job_abandoned(listing->job);
}

struct sl_error *list_samples(struct job *job, const char *time)
{
	struct listing listing = { .job = job, .chain.fd = OUT_MEMORY, .branches.fd = OUT_MEMORY };
	struct sl_samples_options options = { .size = sizeof(options),
					      .filter = job->filter,
					      .time = time,
					      .visit = take_sample,
					      .context = &listing };
	uint32_t recorded = sl_recording_sample_fields(job->recording);
	struct sl_samples *samples = NULL;

	for (size_t i = 0; i < FIELD_COUNT; i++)
		listing.columns[i].name = fields[i].needs & ~recorded ? NULL : fields[i].name;
	listing.table = (struct table){ .name = "rows",
					.columns = listing.columns,
					.column_count = FIELD_COUNT };
	struct sl_error *error = sl_visit_samples(job->recording, &options, &samples);

	if (!error && !job_abandoned(job)) {
		if (job->view.format != FORMAT_TEXT && !listing.rows)
			table_begin(&job->view, &listing.table);
		table_end(&job->view);
		job_conclude(job, samples->ledger, SHOWN_NOTHING);
	}
	sl_samples_destroy(samples);
	out_deinit(&listing.chain);
	out_deinit(&listing.branches);
	return error;
}
