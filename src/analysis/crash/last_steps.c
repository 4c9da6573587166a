#include "analysis/crash/last_steps.h"

#include "analysis/interned.h"
#include "api/results.h"
#include "symbols/forms.h"
#include "symbols/sources.h"

/* How far back to go, in events of the thread and in trace of all that ran beside it. */
#define MAX_EVENTS ((size_t)1 << 18)
#define MAX_TRACE_BYTES ((uint64_t)1 << 20)
/* A step that is one of the last so many is counted there, so that a loop takes few. */
#define LOOP_STEPS 6
#define MAX_SEARCHED_RETURNS 64
#define VENEER_INSTRUCTIONS 4
#define MAX_SOURCE_BYTES 200

struct step_entry {
	struct sl_step step;
	/* What tells it from others: a call's address and target, or a file and a line. */
	uint64_t key[2];
};

typedef VEC(struct step_entry) step_list;

struct rewind {
	const struct namer *namer;
	const struct steps_request *request;
	struct sources sources;
	/* The latest first. One more than is wanted makes the counts of the others whole. */
	step_list calls, lines;
	struct source_line last_line;
	/* Where the returns led whose calls are still to be met. */
	VEC(uint64_t) returns;
	/* What ran next; and how many exceptions have ended whose starts are still to be met. */
	struct sl_point next;
	size_t exceptions;
	bool has_range;
};

static bool is_full(const struct rewind *rewind, const step_list *steps)
{
	return steps->count > rewind->request->length;
}

/* @ret is NULL if it has been counted as a step that is there already. */
static struct sl_error *add_step(struct rewind *rewind, step_list *steps, struct step_entry entry,
				 struct sl_point point, struct sl_step **ret)
{
	*ret = NULL;
	for (size_t i = steps->count; i-- && steps->count - i <= LOOP_STEPS;) {
		struct step_entry *known = &steps->items[i];

		if (!memcmp(known->key, entry.key, sizeof(entry.key)) &&
		    known->step.returned == entry.step.returned) {
			known->step.count++;
			return NULL;
		}
	}
	entry.step.count = 1;
	if (!vec_push(steps, entry))
		return error_no_memory();
	*ret = &vec_last(steps)->step;
	return site_of_point(rewind->namer, point, &(*ret)->site);
}

static struct sl_error *add_line(struct rewind *rewind, const struct interned_location *location,
				 uint64_t address)
{
	struct source_line line;
	struct sl_error *error =
		debug_line(rewind->namer->handle->debug, location->code, location->offset, &line);
	struct sl_step *step;
	struct text text;

	if (error || !line.file ||
	    (line.file == rewind->last_line.file && line.line == rewind->last_line.line))
		return error;
	rewind->last_line = line;
	error = add_step(rewind, &rewind->lines,
			 (struct step_entry){ .key = { (uintptr_t)line.file, line.line } },
			 (struct sl_point){ address, &location->location }, &step);
	if (error || !step)
		return error;
	if (!sources_line(&rewind->sources, line.file, line.line, &text))
		return error_no_memory();
	if (!text.start)
		return NULL;
	text = text_trim(text);
	step->source =
		arena_copy(rewind->namer->arena, text.start, MIN(text.length, MAX_SOURCE_BYTES));
	return step->source ? NULL : error_no_memory();
}

static bool is_in_own_file(const struct rewind *rewind, const struct sl_location *location)
{
	const char *dso = rewind->request->own->dso;

	return location && location->dso && dso && strcmp(location->dso, dso) == 0;
}

/* From the instruction at @last back to that at @first. */
static struct sl_error *add_lines(struct rewind *rewind, uint64_t first, struct sl_point last)
{
	struct interned_location location;
	struct sl_error *error = NULL;

	if (!rewind->request->own->srcline || !is_in_own_file(rewind, last.location))
		return NULL;
	location = *(const struct interned_location *)last.location;
	for (uint64_t back = 0;
	     !error && !is_full(rewind, &rewind->lines) && back <= last.address - first;
	     back += 4) {
		error = add_line(rewind, &location, last.address - back);
		if (location.offset < 4)
			break;
		location.offset -= 4;
	}
	return error;
}

/* Whether a return led to @address. If none did, all later calls were made within this one. */
static bool take_return(struct rewind *rewind, uint64_t address)
{
	size_t count = rewind->returns.count;

	for (size_t i = count; i-- && count - i <= MAX_SEARCHED_RETURNS;) {
		if (rewind->returns.items[i] == address) {
			rewind->returns.count = i;
			return true;
		}
	}
	rewind->returns.count = 0;
	return false;
}

static struct sl_error *add_call(struct rewind *rewind, const struct sl_event *range, bool returned)
{
	const struct interned_location *site = (const struct interned_location *)range->to.location;
	const char *callee = rewind->next.location ? rewind->next.location->symbol : NULL;
	struct step_entry entry = { .step.returned = returned,
				    .key = { range->to.address, rewind->next.address } };
	struct source_line line = { 0 };
	struct sl_error *error = NULL;
	struct sl_step *step;

	if (!is_in_own_file(rewind, range->to.location))
		return NULL;
	/* A static program has libraries in it. */
	if (rewind->request->own->srcline &&
	    ((error = debug_line(rewind->namer->handle->debug, site->code, site->offset, &line)) ||
	     !line.file))
		return error;
	error = add_step(rewind, &rewind->calls, entry, range->to, &step);
	if (error || !step || !callee)
		return error;
	step->callee = arena_copy(rewind->namer->arena, callee, strcspn(callee, "@"));
	return step->callee ? NULL : error_no_memory();
}

/* As a module has them, with no names, for calls that are too far. */
static bool is_veneer(const struct sl_event *range)
{
	return !range->from.location->symbol && range->value <= VENEER_INSTRUCTIONS &&
	       (range->flags & ~SL_FLAG_BREAK) == (SL_FLAG_BRANCH | SL_FLAG_TAKEN);
}

/* The stack has lost the function that made it. It has returned if that function's call has. */
static bool is_tail_call(const struct rewind *rewind, const struct sl_event *range)
{
	const struct sl_location *from = range->to.location, *to = rewind->next.location;

	if ((range->flags & ~(SL_FLAG_BREAK | SL_FLAG_CONDITIONAL)) !=
		    (SL_FLAG_BRANCH | SL_FLAG_TAKEN) ||
	    !from || !from->symbol || !to || !to->symbol || to->symbol_offset)
		return false;
	return strcmp(from->symbol, to->symbol) != 0 && !symbol_is_plt_entry(from->symbol) &&
	       !symbol_is_part(to->symbol);
}

static struct sl_error *add_range(struct rewind *rewind, const struct sl_event *range)
{
	uint32_t taken = range->flags & SL_FLAG_TAKEN ? range->flags : 0;
	struct sl_error *error = add_lines(rewind, range->from.address, range->to);

	if (!error && !is_full(rewind, &rewind->calls)) {
		if (taken & SL_FLAG_CALL)
			error = add_call(rewind, range, take_return(rewind, range->end));
		else if (is_tail_call(rewind, range))
			error = add_call(rewind, range, rewind->returns.count);
		else if ((taken & SL_FLAG_RETURN) &&
			 (rewind->has_range || rewind->request->has_begun) &&
			 !vec_push(&rewind->returns, rewind->next.address))
			error = error_no_memory();
	}
	if (!is_veneer(range))
		rewind->next.location = range->from.location;
	rewind->next.address = range->from.address;
	rewind->has_range = true;
	return error;
}

/* Whether it is neither of the other side of the kernel's border, nor of an exception's handler. */
static bool is_in_flow(struct rewind *rewind, const struct sl_event *event)
{
	if (event->type == SL_EVENT_EXCEPTION)
		rewind->exceptions -= rewind->exceptions > 0;
	if (event->type != SL_EVENT_RANGE && event->type != SL_EVENT_GAP &&
	    (event->type != SL_EVENT_TARGET || event->from.address == rewind->next.address))
		return false;
	if (is_kernel_address(event->from.address) != rewind->request->is_of_kernel)
		return false;
	if (event->type == SL_EVENT_RANGE && (event->flags & SL_FLAG_EXCEPTION_RETURN))
		rewind->exceptions++;
	return !rewind->exceptions;
}

static struct sl_error *go_back(struct rewind *rewind, struct trail *trail)
{
	const struct steps_request *request = rewind->request;
	struct sl_error *error =
		request->has_begun ? add_lines(rewind, request->next.address, request->next) : NULL;
	const struct sl_event *event;

	trail_limit(trail, MAX_TRACE_BYTES);
	for (size_t i = 0; !error && i < MAX_EVENTS && (event = trail_next(trail)); i++) {
		if ((event->type == SL_EVENT_GAP && !event->from.location) ||
		    (is_full(rewind, &rewind->calls) &&
		     (is_full(rewind, &rewind->lines) || !request->own->srcline)))
			break;
		if (!is_in_flow(rewind, event))
			continue;
		if (event->type == SL_EVENT_RANGE) {
			error = add_range(rewind, event);
			continue;
		}
		/* Code that is missing or filtered out returns unseen. */
		if (!vec_push(&rewind->returns, rewind->next.address))
			return error_no_memory();
		rewind->next = event->from;
	}
	return error;
}

static bool publish(const struct rewind *rewind, const step_list *steps,
		    const struct sl_step *const **ret, size_t *count_ret)
{
	size_t count = MIN(steps->count, rewind->request->length);
	struct sl_step *copy = arena_alloc(rewind->namer->arena, (count + 1) * sizeof(*copy));

	for (size_t i = 0; copy && i < count; i++)
		copy[i] = steps->items[count - 1 - i].step;
	*ret = copy ? result_list(rewind->namer->arena, copy, count, sizeof(*copy)) : NULL;
	*count_ret = count;
	return *ret;
}

struct sl_error *last_steps_find(const struct namer *namer, struct trail *trail,
				 const struct steps_request *request, struct sl_crash *ret)
{
	struct rewind rewind = { .namer = namer,
				 .request = request,
				 .sources.store = namer->handle->store,
				 .next = request->next };
	struct sl_error *error = go_back(&rewind, trail);

	if (!error && !(publish(&rewind, &rewind.calls, &ret->calls, &ret->call_count) &&
			publish(&rewind, &rewind.lines, &ret->lines, &ret->line_count)))
		error = error_no_memory();
	sources_deinit(&rewind.sources);
	vec_deinit(&rewind.calls);
	vec_deinit(&rewind.lines);
	vec_deinit(&rewind.returns);
	return error;
}
