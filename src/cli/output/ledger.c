#include "output/ledger.h"

#include "output/escape.h"
#include "sightline_capture.h"

#define NOTES_PER_REASON 4
#define PREFIX "sightline: "

static void write_number(struct out *out, const char *name, uint64_t value)
{
	out_format(out, ", \"%s\": ", name);
	out_decimal(out, value);
}

static void write_json_gap(struct out *out, const struct sl_gap *gap)
{
	out_format(out, "\n    {\"reason\": \"%s\"", gap->reason);
	write_number(out, "count", gap->count);
	out_text(out, ", \"dso\": ");
	if (gap->dso)
		escape_json(out, gap->dso);
	else
		out_text(out, "null");
	write_number(out, "bytes", gap->size_bytes);
	write_number(out, "branches", gap->branches);
	write_number(out, "instructions", gap->instructions);
	out_text(out, ", \"share\": ");
	if (gap->share > 0)
		out_fixed(out, gap->share, 6);
	else
		out_text(out, "null");
	out_text(out, ", \"addresses\": [");
	for (size_t i = 0; i < gap->address_count; i++) {
		out_text(out, i ? ", \"" : "\"");
		out_address(out, gap->addresses[i]);
		out_char(out, '"');
	}
	out_text(out, "], \"message\": ");
	escape_json(out, gap->message);
	out_char(out, '}');
}

void ledger_write_json(struct output_view *view, const struct sl_ledger *ledger)
{
	ledger_write_json_as(view, "ledger", ledger);
}

void ledger_write_json_as(struct output_view *view, const char *name,
			  const struct sl_ledger *ledger)
{
	struct out *out = &view->out;

	view_member(view, name);
	out_format(out, "{\"emulated\": %s", ledger->emulated ? "true" : "false");
	if (ledger->sampled) {
		write_number(out, "samples", ledger->samples);
	} else {
		write_number(out, "trace_bytes", ledger->trace_bytes);
		write_number(out, "instructions", ledger->instructions);
		write_number(out, "exceptions", ledger->exceptions);
	}
	if (ledger->has_cycles) {
		write_number(out, "cycles", ledger->cycles);
		write_number(out, "unattributed_cycles", ledger->unattributed_cycles);
	}
	out_text(out, ", \"gaps\": [");
	for (size_t i = 0; i < ledger->gap_count; i++) {
		out_bytes(out, ",", i > 0);
		write_json_gap(out, ledger->gaps[i]);
	}
	out_text(out, ledger->gap_count ? "\n  ]}" : "]}");
}

static void write_count(struct out *out, uint64_t count, const char *noun)
{
	out_grouped(out, count);
	out_format(out, " %s%s", noun, count == 1 ? "" : "s");
}

static void write_totals(struct out *out, const struct sl_ledger *ledger)
{
	if (ledger->sampled) {
		write_count(out, ledger->samples, "sample");
		return;
	}
	write_count(out, ledger->instructions, "instruction");
	if (ledger->has_cycles) {
		out_text(out, ", ");
		write_count(out, ledger->cycles, ledger->emulated ? "modelled cycle" : "cycle");
	}
	if (ledger->unattributed_cycles) {
		out_text(out, " (");
		out_grouped(out, ledger->unattributed_cycles);
		out_text(out, " unattributed)");
	}
	out_text(out, " and ");
	write_count(out, ledger->exceptions, "exception");
	out_text(out, " in ");
	out_size(out, ledger->trace_bytes);
	out_text(out, " of trace");
}

static const char *emulation_notice(const struct sl_ledger *ledger)
{
	return ledger->has_cycles ?
		       "this recording is emulated, and its cycles are modelled, not measured" :
		       "this recording is emulated, not from hardware";
}

static void write_share(struct out *out, double share)
{
	/* Rounding must not make a loss look like none, or like all. */
	if (share < 0.001)
		out_text(out, "under 0.1");
	else if (share > 0.999 && share < 1)
		out_text(out, "over 99.9");
	else
		out_fixed(out, 100 * (share < 1 ? share : 1), 1);
	out_text(out, "% of the trace");
}

/* How many gaps from @first on have its reason. */
static size_t same_reason(const struct sl_ledger *ledger, size_t first)
{
	size_t end = first + 1;

	while (end < ledger->gap_count &&
	       strcmp(ledger->gaps[end]->reason, ledger->gaps[first]->reason) == 0)
		end++;
	return end - first;
}

static struct sl_gap sum_gaps(const struct sl_gap *const *gaps, size_t count)
{
	struct sl_gap sum = { .reason = gaps[0]->reason };

	for (size_t i = 0; i < count; i++) {
		sum.count += gaps[i]->count;
		sum.share += gaps[i]->share;
		sum.size_bytes += gaps[i]->size_bytes;
	}
	return sum;
}

static void write_verdict(struct output_view *view, const struct sl_ledger *ledger)
{
	struct out *out = &view->out;
	/* One reason's share must not read as that of all. */
	bool has_shares = ledger->gap_count && sum_gaps(ledger->gaps, ledger->gap_count).share > 0;

	if (!ledger->gap_count) {
		style_text(view, out, STYLE_GOOD, "complete");
		out_text(out, ": nothing is lost or undecoded\n");
		return;
	}
	style_text(view, out, STYLE_WARNING, "incomplete");
	for (size_t first = 0, count; first < ledger->gap_count; first += count) {
		struct sl_gap sum;

		count = same_reason(ledger, first);
		sum = sum_gaps(ledger->gaps + first, count);
		out_format(out, "%s %s", first ? "," : ":", sum.reason);
		if (sum.share > 0) {
			out_text(out, " (");
			write_share(out, sum.share);
			out_char(out, ')');
		} else if (sum.size_bytes) {
			out_text(out, " (");
			out_size(out, sum.size_bytes);
			out_char(out, ')');
		} else if (has_shares) {
			out_text(out, " (amount unknown)");
		}
	}
	out_char(out, '\n');
}

void ledger_write_cycle_advice(struct output_view *view, const struct sl_recording *recording,
			       const struct sl_ledger *ledger)
{
	if (ledger->has_cycles || !ledger->instructions)
		return;
	out_char(&view->out, '\n');
	style_text(
		view, &view->out, STYLE_FAINT,
		sl_recording_is_capture(recording) ?
			"The trace has no cycle counts; to see where time goes, turn them on in the trace unit." :
			"The trace has no cycle counts; to see where time goes, record with -e cs_etm/cycacc/.");
	out_char(&view->out, '\n');
}

void ledger_write_heading(struct output_view *view, const char *path,
			  const struct sl_ledger *ledger)
{
	struct out *out = &view->out;

	style_text(view, out, STYLE_HEADING, strcmp(path, "-") != 0 ? path : "standard input");
	out_text(out, ": ");
	write_totals(out, ledger);
	out_char(out, '\n');
	if (ledger->emulated) {
		style_text(view, out, STYLE_WARNING, emulation_notice(ledger));
		out_char(out, '\n');
	}
	write_verdict(view, ledger);
	if (*view->crash) {
		style_text(view, out, STYLE_BAD, "crash: ");
		escape_terminal(out, view->crash);
		out_text(out, "; `sightline crash` shows what led to it\n");
	}
}

static void write_extent(struct out *out, const struct sl_gap *gap)
{
	out_text(out, " (");
	write_count(out, gap->count, "time");
	if (gap->share > 0) {
		out_text(out, ", ");
		write_share(out, gap->share);
	} else if (gap->size_bytes) {
		out_text(out, ", ");
		out_size(out, gap->size_bytes);
	}
	out_char(out, ')');
}

static void write_addresses(struct out *out, const struct sl_gap *gap)
{
	for (size_t i = 0; i < gap->address_count; i++) {
		out_text(out, i ? ", " : " at ");
		out_address(out, gap->addresses[i]);
	}
}

void ledger_write_gaps(struct output_view *view, const struct sl_ledger *ledger)
{
	struct out *out = &view->out;

	for (size_t i = 0; i < ledger->gap_count; i++) {
		out_text(out, "  ");
		style_text(view, out, STYLE_WARNING, ledger->gaps[i]->reason);
		write_extent(out, ledger->gaps[i]);
		write_addresses(out, ledger->gaps[i]);
		out_text(out, "\n    ");
		escape_terminal(out, ledger->gaps[i]->message);
		out_char(out, '\n');
	}
}

void ledger_note_totals(struct out *notes, const struct sl_ledger *ledger)
{
	out_text(notes, PREFIX);
	write_totals(notes, ledger);
	out_char(notes, '\n');
	if (ledger->emulated)
		out_format(notes, PREFIX "%s\n", emulation_notice(ledger));
}

static void note_gap(struct out *notes, const struct sl_gap *gap)
{
	out_format(notes, PREFIX "%s", gap->reason);
	write_extent(notes, gap);
	/* Where a file is all that is wanting, its name says more than addresses do. */
	if (strcmp(gap->reason, "missing_code") != 0 && strcmp(gap->reason, "wrong_code") != 0)
		write_addresses(notes, gap);
	out_text(notes, ": ");
	escape_terminal(notes, gap->message);
	out_char(notes, '\n');
}

static void note_rest(struct out *notes, bool sampled, const struct sl_gap *const *gaps,
		      size_t count)
{
	struct sl_gap sum = sum_gaps(gaps, count);

	out_format(notes, PREFIX "%s", sum.reason);
	write_extent(notes, &sum);
	out_format(notes, ": %zu more; %s lists them all\n", count,
		   sampled ? "--format json" : "`sightline info`");
}

void ledger_note_gaps(struct out *notes, const struct sl_ledger *ledger)
{
	for (size_t first = 0, count; first < ledger->gap_count; first += count) {
		size_t shown;

		count = same_reason(ledger, first);
		/* A line that stands for one gap might as well be that gap's. */
		shown = count > NOTES_PER_REASON + 1 ? NOTES_PER_REASON : count;
		for (size_t i = 0; i < shown; i++)
			note_gap(notes, ledger->gaps[first + i]);
		if (shown < count)
			note_rest(notes, ledger->sampled, ledger->gaps + first + shown,
				  count - shown);
	}
}
