/*
 * Trial decoding, for what is still contested after all other evidence. A visit to such
 * code fits only some of the versions that stood there, and versions only move forward:
 * a pass forwards gives each visit its earliest, and a pass backwards its latest.
 */
#include "base/error.h"
#include "versions/spans.h"

#define VISIT_ATOMS_MAX 1024
/* Beyond this many visits or words of atoms, a span gets one visit, which is not tried. */
#define VISITS_MAX (1U << 22)
/* Bounds on the time: for one trial, and for searches that find nothing, for each visit. */
#define TRIAL_INSTRUCTIONS_MAX 65536
#define MISSES_PER_VISIT 16
/* How many fragments each thread decodes before their visits are joined: a bound on the memory. */
#define BATCH_FRAGMENTS 4

enum ending {
	/* The last atoms are missing, or what follows them says nothing. */
	ENDING_UNKNOWN,
	/* The trace gave an address, as it does after an indirect branch. */
	ENDING_ADDRESS,
	ENDING_EXCEPTION,
};

struct visit {
	uint64_t address, exception_address;
	uint32_t first_word, atom_count;
	uint8_t isa, ending;
	bool untried;
};

/* The visits of one stream while it is read, or of all when they are tried. */
struct trials {
	const struct version_resolution *resolution;
	VEC(struct trial_result) results;
	/* Beside the trial results. */
	VEC(struct visit) visits;
	VEC(uint64_t) atoms;
	bool failed;

	const struct resolution_stream *stream;
	uint32_t span;
	/* The last visit goes on. */
	bool open;
	uint64_t misses_left;
};

static size_t words_for(uint32_t atom_count)
{
	return (atom_count + 63) / 64;
}

static bool same_visit(const struct trials *trials, const struct visit *a, const struct visit *b)
{
	return a->address == b->address && a->exception_address == b->exception_address &&
	       a->atom_count == b->atom_count && a->isa == b->isa && a->ending == b->ending &&
	       (!a->atom_count ||
		!memcmp(&trials->atoms.items[a->first_word], &trials->atoms.items[b->first_word],
			words_for(a->atom_count) * sizeof(uint64_t)));
}

/* A visit that repeats the one before it tells nothing new, and shares its trial result. */
static void end_visit(struct trials *trials, enum ending ending, uint64_t exception_address)
{
	struct visit *visit;

	if (!trials->open)
		return;
	trials->open = false;
	visit = vec_last(&trials->visits);
	visit->ending = ending;
	visit->exception_address = exception_address;
	if (trials->visits.count > 1 && vec_last(&trials->results)[-1].span == trials->span &&
	    same_visit(trials, visit - 1, visit)) {
		trials->atoms.count = visit->first_word;
		trials->visits.count--;
		trials->results.count--;
	}
}

/* Moves on to the span whose view holds at @position. False if there is none. */
static bool find_span(struct trials *trials, uint64_t position)
{
	const struct span *spans = trials->resolution->spans.items;

	for (uint32_t i = trials->span; i < trials->stream->end_span; i++) {
		if (spans[i].has_doubt && spans[i].position > position)
			break;
		if (spans[i].has_doubt)
			trials->span = i;
	}
	return trials->span < trials->stream->end_span && spans[trials->span].has_doubt &&
	       spans[trials->span].position <= position;
}

static bool is_full(const struct trials *trials)
{
	return MAX(trials->visits.count, trials->atoms.count) >= VISITS_MAX;
}

static bool has_untried_visit(const struct trials *trials, uint32_t span)
{
	return vec_last(&trials->visits)->untried && vec_last(&trials->results)->span == span;
}

static void begin_visit(struct trials *trials, const struct mark *mark)
{
	struct visit visit = { .address = mark->gap.address,
			       .first_word = (uint32_t)trials->atoms.count,
			       .isa = mark->isa,
			       .untried = is_full(trials) };
	const struct version_resolution *resolution = trials->resolution;
	struct trial_result result = { .position = mark->position };
	struct finding found;
	struct view view;

	if (!find_span(trials, mark->position) ||
	    (visit.untried && has_untried_visit(trials, trials->span)))
		return;
	result.span = trials->span;
	view = resolution_view(resolution, &resolution->spans.items[trials->span]);
	result.history = space_consult(resolution->space, &view, visit.address, &found);
	result.epochs = *view_epochs(&view, result.history);
	trials->failed |= !vec_push(&trials->visits, visit) || !vec_push(&trials->results, result);
	trials->open = !visit.untried && !trials->failed;
}

static void add_atoms(struct trials *trials, uint64_t atoms, uint32_t count)
{
	for (; trials->open && count; count--, atoms >>= 1) {
		struct visit *visit = vec_last(&trials->visits);

		if (visit->atom_count == VISIT_ATOMS_MAX) {
			end_visit(trials, ENDING_UNKNOWN, 0);
		} else if (visit->atom_count % 64 || vec_push(&trials->atoms, 0)) {
			*vec_last(&trials->atoms) |= (atoms & 1) << (visit->atom_count++ % 64);
		} else {
			trials->failed = true;
			trials->open = false;
		}
	}
}

static void see_mark(struct trials *trials, const struct mark *mark)
{
	switch (mark->kind) {
	case MARK_SKIPPED:
		add_atoms(trials, mark->skipped.atoms, mark->skipped.count);
		break;
	case MARK_GAP:
		if (mark->gap.repeated)
			break;
		end_visit(trials, gap_concerns_code(mark->reason) ? ENDING_ADDRESS : ENDING_UNKNOWN,
			  0);
		if (mark_is_contested(mark))
			begin_visit(trials, mark);
		break;
	case MARK_EXCEPTION:
		end_visit(trials, mark->exception.has_address ? ENDING_EXCEPTION : ENDING_UNKNOWN,
			  mark->exception.address);
		break;
	case MARK_TIMESTAMP:
	case MARK_CYCLES:
	case MARK_EVENT:
		break;
	default:
		end_visit(trials, ENDING_UNKNOWN, 0);
	}
}

static void see_tape(struct trials *trials, const struct tape *tape)
{
	tape_for_each_slice(slice, tape) {
		if (slice.end > slice.first)
			end_visit(trials, ENDING_ADDRESS, 0);
		if (slice.mark)
			see_mark(trials, slice.mark);
	}
}

/* One visit, followed through one version. */
struct walk {
	const struct space *space;
	const struct trace_source *source;
	struct view view;
	uint64_t address;
	struct placement place;
	struct code_span span;
};

enum outcome {
	GOES_ON,
	FITS,
	MISFITS,
};

/* @stepped: no branch led here, so that code which just ends is the wrong code. */
static enum outcome fetch(struct walk *walk, bool stepped, struct insn *ret)
{
	struct placement *place = &walk->place;
	uint64_t offset = walk->address - place->bias;

	if (walk->address < place->start || walk->address >= place->end ||
	    offset < walk->span.start || offset >= walk->span.end) {
		enum gap_reason reason = space_find(walk->space, &walk->view, walk->address, place);

		offset = walk->address - place->bias;
		if (!reason)
			reason = code_span_at(place->code, offset, &walk->span);
		if (reason == GAP_CODE_MISMATCH ||
		    (stepped && (reason == GAP_UNMAPPED || reason == GAP_ANONYMOUS_CODE)))
			return MISFITS;
		if (reason)
			return FITS;
	}
	/* Whether WFI and TSTART have atoms depends on the unit, so the trial ends at them. */
	for (unsigned rules = WAYPOINT_WFX | WAYPOINT_TSTART, kind = 0;; rules = 0) {
		if (!isa_decode(ISA_A64, rules, walk->span.bytes + (offset - walk->span.start),
				walk->span.end - offset, offset, ret))
			return FITS;
		if (!rules)
			return ret->kind == kind ? GOES_ON : FITS;
		kind = ret->kind;
		if (kind != INSN_BARRIER)
			return GOES_ON;
	}
}

/* TRCCONFIGR.BB, which gives the targets of direct branches too, and RS. */
#define CONFIGR_BROADCAST (1U << 3)
#define CONFIGR_RETURN_STACK (1U << 12)

static enum outcome take_atom(struct walk *walk, const struct visit *visit, struct insn insn,
			      bool taken, bool is_last)
{
	uint32_t configr = walk->source->etm4.configr;
	bool jumps = taken && insn.kind != INSN_BARRIER;

	if (insn.kind == INSN_UNDEFINED ||
	    (!taken && insn.kind != INSN_BARRIER && !(insn.flags & INSN_CONDITIONAL)))
		return MISFITS;
	if (jumps && insn.kind == INSN_INDIRECT)
		return is_last || (configr & CONFIGR_RETURN_STACK) ? FITS : MISFITS;
	if (is_last && visit->ending == ENDING_ADDRESS)
		return jumps && (configr & CONFIGR_BROADCAST) ? FITS : MISFITS;
	walk->address += jumps ? (uint64_t)(int64_t)insn.displacement : insn.size_bytes;
	return GOES_ON;
}

static bool follow(const struct trials *trials, struct walk *walk, const struct visit *visit)
{
	enum outcome outcome = GOES_ON;
	bool stepped = false;
	uint32_t atom = 0;

	for (int i = 0; outcome == GOES_ON && i < TRIAL_INSTRUCTIONS_MAX; i++) {
		uint64_t from = walk->address;
		struct insn insn;

		if (atom == visit->atom_count &&
		    (visit->ending != ENDING_EXCEPTION || from == visit->exception_address))
			return true;
		outcome = fetch(walk, stepped, &insn);
		if (outcome != GOES_ON)
			break;
		if (insn.kind == INSN_PLAIN) {
			walk->address += insn.size_bytes;
		} else if (atom == visit->atom_count) {
			return false;
		} else {
			bool taken =
				trials->atoms.items[visit->first_word + atom / 64] >> atom % 64 & 1;

			outcome = take_atom(walk, visit, insn, taken, ++atom == visit->atom_count);
		}
		stepped = walk->address == from + insn.size_bytes;
	}
	return outcome != MISFITS;
}

/* Whether the visit can have run in @version of its address. */
static bool fits(const struct trials *trials, size_t index, struct epochs version)
{
	const struct version_resolution *resolution = trials->resolution;
	const struct trial_result *result = &trials->results.items[index];
	const struct span *span = &resolution->spans.items[result->span];
	const struct visit *visit = &trials->visits.items[index];
	struct walk walk = { .space = resolution->space,
			     .source = resolution->streams.items[span->stream].source,
			     .view = resolution_view(resolution, span),
			     .address = visit->address };
	struct epochs *epochs = view_epochs(&walk.view, result->history);
	struct finding found = { 0 };

	if (visit->untried || visit->isa != ISA_A64 || walk.source->protocol < PROTOCOL_ETMV4)
		return true;
	*epochs = epochs_meet(*epochs, version);
	history_find(resolution->space->histories.items, result->history, *epochs, visit->address,
		     &found);
	return (found.code || found.anonymous) && follow(trials, &walk, visit);
}

/* The first of @epochs, from either end, that the visit fits. If it fits none, it tells nothing. */
static uint32_t search(struct trials *trials, size_t index, struct epochs epochs, bool forwards)
{
	const struct history *history =
		resolution_history(trials->resolution, trials->results.items[index].history);
	uint32_t start = forwards ? epochs.first : epochs.last;
	uint64_t misses = 0;

	for (uint32_t epoch = start;
	     epoch >= epochs.first && epoch <= epochs.last && misses <= trials->misses_left;
	     misses++) {
		struct epochs version =
			history_version(history, trials->visits.items[index].address, epoch);

		if (fits(trials, index, version))
			return epoch;
		epoch = forwards ? version.last + 1 : version.first - 1;
	}
	trials->misses_left -= MIN(trials->misses_left, misses);
	return start;
}

struct key {
	uint32_t history, chain, rank, visit;
	struct epochs epochs;
};

static int compare_keys(const void *left, const void *right)
{
	const struct key *a = left, *b = right;

	if (a->history != b->history)
		return COMPARE(a->history, b->history);
	return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->visit, b->visit);
}

/* If the two passes contradict each other, the code is not what ran, and neither is believed. */
static void try_chain(struct trials *trials, struct key *keys, size_t count)
{
	struct trial_result *results = trials->results.items;
	struct epochs open = { 0, UINT32_MAX };

	for (size_t i = 0; i < count; i++) {
		struct epochs epochs = epochs_meet(open, results[keys[i].visit].epochs);

		open.first = keys[i].epochs.first = search(trials, keys[i].visit, epochs, true);
	}
	open.first = 0;
	for (size_t i = count; i--;) {
		struct epochs epochs = epochs_meet(open, results[keys[i].visit].epochs);

		open.last = keys[i].epochs.last = search(trials, keys[i].visit, epochs, false);
		if (epochs_empty(keys[i].epochs))
			return;
	}
	for (size_t i = 0; i < count; i++)
		results[keys[i].visit].epochs = keys[i].epochs;
}

static bool try_visits(struct trials *trials)
{
	const struct version_resolution *resolution = trials->resolution;
	size_t count = trials->visits.count;
	struct key *keys = calloc(count + 1, sizeof(*keys));

	if (!keys)
		return false;
	trials->misses_left = MISSES_PER_VISIT * count;
	vec_for_each(history, &resolution->space->histories)
		trials->misses_left += MISSES_PER_VISIT * history->changes.count;
	for (uint32_t i = 0; i < count; i++) {
		const struct trial_result *result = &trials->results.items[i];
		const struct span *span = &resolution->spans.items[result->span];

		keys[i] = (struct key){ result->history, span->chain, span->rank, i, { 0 } };
	}
	qsort(keys, count, sizeof(*keys), compare_keys);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count && keys[end].history == keys[first].history &&
				  keys[end].chain == keys[first].chain;)
			end++;
		try_chain(trials, keys + first, end - first);
	}
	free(keys);
	return true;
}

static void trials_deinit(struct trials *trials)
{
	vec_deinit(&trials->results);
	vec_deinit(&trials->visits);
	vec_deinit(&trials->atoms);
}

static bool join_visits(struct trials *all, const struct trials *stream)
{
	for (size_t i = 0; i < stream->visits.count; i++) {
		struct visit visit = stream->visits.items[i];
		uint32_t first_word = visit.first_word;

		if (is_full(all)) {
			if (has_untried_visit(all, stream->results.items[i].span))
				continue;
			visit.untried = true;
			visit.atom_count = 0;
		}
		visit.first_word = (uint32_t)all->atoms.count;
		for (size_t word = 0; word < words_for(visit.atom_count); word++) {
			if (!vec_push(&all->atoms, stream->atoms.items[first_word + word]))
				return false;
		}
		if (!vec_push(&all->visits, visit) ||
		    !vec_push(&all->results, stream->results.items[i]))
			return false;
	}
	return true;
}

struct batch {
	const struct contest *contests;
	/* Beside the resolution's streams. */
	struct trials *streams;
};

static struct sl_error *find_visits(void *context, struct scout *scout, size_t index)
{
	const struct batch *batch = context;
	const struct contest *contest = &batch->contests[index];
	struct sl_error *error = NULL;

	scout_begin(scout, contest->fragment, contest->version_map);
	while (!error && !scout->worker.finished && !(error = scout_advance(scout))) {
		for (uint32_t i = contest->first_stream; i < contest->end_stream; i++) {
			struct trials *trials = &batch->streams[i];

			vec_for_each(decoder, &scout->worker.open) {
				if ((*decoder)->walker.tape.source == trials->stream->source)
					see_tape(trials, &(*decoder)->walker.tape);
			}
			if (trials->failed)
				return error_no_memory();
			if (scout->worker.finished)
				end_visit(trials, ENDING_UNKNOWN, 0);
		}
	}
	return error;
}

static struct sl_error *run_batch(struct trials *all, const struct crew *crew, struct batch batch,
				  size_t count)
{
	struct sl_error *error = crew_run(crew, count, find_visits, &batch);

	for (uint32_t i = batch.contests->first_stream; i < batch.contests[count - 1].end_stream;
	     i++) {
		if (!error && !join_visits(all, &batch.streams[i]))
			error = error_no_memory();
		trials_deinit(&batch.streams[i]);
	}
	return error;
}

struct sl_error *resolution_try(struct version_resolution *resolution, const struct crew *crew,
				const struct contest *contests, size_t count)
{
	struct trials all = { .resolution = resolution };
	struct trials *streams = calloc(resolution->streams.count, sizeof(*streams));
	size_t batch_size = (size_t)crew->count * BATCH_FRAGMENTS;
	struct sl_error *error = NULL;

	if (!streams)
		return error_no_memory();
	for (size_t i = 0; i < resolution->streams.count; i++)
		streams[i] = (struct trials){ .resolution = resolution,
					      .stream = &resolution->streams.items[i],
					      .span = resolution->streams.items[i].first_span };
	for (size_t done = 0; !error && done < count; done += batch_size)
		error = run_batch(&all, crew, (struct batch){ contests + done, streams },
				  MIN(batch_size, count - done));
	if (!error && !try_visits(&all))
		error = error_no_memory();
	vec_for_each(result, &all.results) {
		if (!error && !vec_push(&resolution->results, *result))
			error = error_no_memory();
	}
	trials_deinit(&all);
	free(streams);
	return error;
}
