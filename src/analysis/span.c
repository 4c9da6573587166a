#include "analysis/span.h"

/* Seconds and percentages are both read as billionths. */
#define BILLION 1000000000ULL
#define WHOLE (100 * BILLION)

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static bool skip(const char **at, char character)
{
	return **at == character && ++*at;
}

/* Leaves @ret alone if there is no number. False if there is a bad one. */
static bool parse_billionths(const char **at, uint64_t *ret)
{
	uint64_t whole = 0, scale = BILLION;

	if (!is_digit(**at))
		return true;
	for (; is_digit(**at) && whole < UINT64_MAX / BILLION; ++*at)
		whole = whole * 10 + (uint64_t)(**at - '0');
	if (whole >= UINT64_MAX / BILLION)
		return false;
	*ret = whole * BILLION;
	if (skip(at, '.'))
		for (; is_digit(**at) && (scale /= 10); ++*at)
			*ret += scale * (uint64_t)(**at - '0');
	return true;
}

/* "START,STOP", of which either may be empty. */
static bool parse_seconds(const char **at, struct span *ret)
{
	*ret = (struct span){ 0, UINT64_MAX };
	return parse_billionths(at, &ret->start) &&
	       (!skip(at, ',') || parse_billionths(at, &ret->stop)) && (!**at || **at == ' ');
}

static bool parse_percent(const char **at, uint64_t *ret)
{
	return is_digit(**at) && parse_billionths(at, ret) && skip(at, '%') && *ret <= WHOLE;
}

/* "A%-B%"; or "A%/N", the Nth slice of that size; or "A%", the first. */
static bool parse_slice(const char **at, struct span *ret)
{
	uint64_t size = 0, nth = BILLION;

	if (!parse_percent(at, &size))
		return false;
	ret->start = size;
	if (skip(at, '-'))
		return parse_percent(at, &ret->stop);
	if (skip(at, '/') && !(is_digit(**at) && parse_billionths(at, &nth)))
		return false;
	if (!size || !nth || nth % BILLION || nth / BILLION > WHOLE / size)
		return false;
	ret->stop = nth / BILLION * size;
	ret->start = ret->stop - size;
	return true;
}

static struct sl_error *parse_list(const char *text, bool in_percent, struct spans *ret)
{
	const char *separators = in_percent ? ", " : " ", *at = text + strspn(text, separators);

	do {
		struct span *span = ret->list + ret->count;

		if (ret->count++ == SPANS_MAX)
			return error_create(SL_ERROR_USAGE, "there can be %d spans of time at most",
					    SPANS_MAX);
		if (!*at || !(in_percent ? parse_slice(&at, span) : parse_seconds(&at, span)))
			return error_create(
				SL_ERROR_USAGE,
				"'%s' is no span of time; give START,STOP in seconds, as in 12.5,12.75, or a part, as in 10%%/2 or 20%%-30%%",
				text);
		if (span->stop < span->start)
			return error_create(SL_ERROR_USAGE,
					    "the span of time '%s' stops before it starts", text);
		at += strspn(at, separators);
	} while (*at);
	return NULL;
}

/* The earliest and the latest time. The latter is TIME_UNKNOWN if there is none. */
static struct sl_error *find_extent(const struct run_options *run, struct span *ret)
{
	const struct timed_batch *batch;
	struct timed_reader *reader = NULL;
	struct sl_error *error = timed_reader_create(run, READ_BY_FRAGMENT, &reader);

	*ret = (struct span){ UINT64_MAX, TIME_UNKNOWN };
	while (!error && !(error = timed_reader_next(reader, &batch)) && batch) {
		for (size_t i = 0; i < batch->count; i++) {
			uint64_t time = batch->timed_blocks[i].time;

			ret->start = time == TIME_UNKNOWN ? ret->start : MIN(ret->start, time);
			ret->stop = MAX(ret->stop, time);
		}
	}
	timed_reader_destroy(reader);
	return error;
}

static uint64_t time_at(struct span extent, uint64_t billionths)
{
	unsigned __int128 length = (unsigned __int128)(extent.stop - extent.start) + 1;

	return extent.start + (uint64_t)(length * billionths / WHOLE);
}

struct sl_error *spans_read(const char *text, struct spans *ret, bool *in_percent_ret)
{
	*in_percent_ret = strchr(text, '%');
	return parse_list(text, *in_percent_ret, ret);
}

/* Neighbouring slices share no time, and leave none out. */
void spans_place(struct spans *spans, struct span extent)
{
	for (struct span *span = spans->list; span < spans->list + spans->count; span++)
		*span = (struct span){ time_at(extent, span->start),
				       time_at(extent, span->stop) - 1 };
}

static struct sl_error *place_slices(const struct run_options *run, struct spans *spans)
{
	struct span extent = { .stop = TIME_UNKNOWN };
	struct sl_error *error = run->skips_by ? sync_index_extent(run->skips_by, &extent) : NULL;

	if (!error && extent.stop == TIME_UNKNOWN)
		error = find_extent(run, &extent);
	if (!error && extent.stop == TIME_UNKNOWN)
		return error_create(
			SL_ERROR_INPUT,
			"%s: no span of time can be chosen: timestamps were on, but the trace has none that is not 0; start the machine's timestamp generator",
			run->recording->path);
	if (!error)
		spans_place(spans, extent);
	return error;
}

struct sl_error *spans_parse(const struct run_options *run, const char *text, struct spans *ret)
{
	bool in_percent;
	const char *why;
	enum trace_clock clock = trace_clock_of(run->recording, &why);
	struct sl_error *error;

	*ret = (struct spans){ 0 };
	if (!text)
		return NULL;
	error = spans_read(text, ret, &in_percent);
	if (error)
		return error;
	if (run->stored)
		return error_create(SL_ERROR_INPUT, "%s", run->recording->no_trace_message);
	if (clock == TRACE_CLOCK_NONE)
		return error_create(SL_ERROR_INPUT, "%s: no span of time can be chosen: %s",
				    run->recording->path, why);
	if (clock == TRACE_CLOCK_TICKS && !in_percent)
		return error_create(
			SL_ERROR_INPUT,
			"%s: no span can be chosen in seconds: %s; choose a part instead, as in 20%%-30%%",
			run->recording->path, why);
	return in_percent ? place_slices(run, ret) : NULL;
}

bool spans_add_untimed(const struct spans *spans, struct ledger *ledger)
{
	struct ledger_gap gap = { .reason = GAP_NO_TIME,
				  .count = 1,
				  .instructions = spans->untimed_instructions };

	return !gap.instructions || vec_push(&ledger->gaps, gap);
}

struct sl_error *spans_ledger(const struct spans *spans, const struct timed_reader *reader,
			      struct ledger *ret)
{
	struct sl_error *error = timed_reader_ledger(reader, ret);

	return error || spans_add_untimed(spans, ret) ? error : error_no_memory();
}
