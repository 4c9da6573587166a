#include "formats/perf/fragments.h"

#include <inttypes.h>

#include "recording/frames.h"

/* The ETE Ignore packet, with which the TRBE driver fills the space that it skips. */
#define TRBE_FILLER 0x70

/* How far one buffer has been cut. */
struct progress {
	/* Bytes before this offset are in a fragment, or are not to be. */
	uint64_t done;
	/* No payload before this one has bytes from @done on. */
	size_t payload;
	/* Its latest marker, and its latest AUX record that had bytes; NULL if none. */
	const struct marker *latest, *drain;
};

struct loss {
	uint64_t count, size_bytes;
};

struct cutter {
	const struct perf_buffers *buffers;
	struct perf_timeline *timeline;
	const struct perf_etm *etm;
	struct recording *recording;
	struct progress *progress;
	/* Of all buffers: the latest drain, and a marker no later than the oldest open start. */
	const struct marker *drain, *oldest_start;
	/* For each sink, whether several sources write to it. */
	bool *is_shared;
	struct loss losses[GAP_REASON_COUNT];
	/* Bytes in fragments that no AUX record announced. */
	uint64_t unannounced_bytes;
	bool out_of_memory;
};

static void note_loss(struct cutter *cutter, enum gap_reason reason, uint64_t size_bytes)
{
	struct loss *loss = &cutter->losses[reason];

	loss->count++;
	loss->size_bytes += MIN(size_bytes, INT64_MAX - loss->size_bytes);
}

static struct progress *progress_of(const struct cutter *cutter, const struct marker *marker)
{
	uint32_t index = perf_buffers_find(cutter->buffers, marker->cpu, marker->tid);

	return index == MAP_NONE ? NULL : &cutter->progress[index];
}

static const struct aux_buffer *buffer_of(const struct cutter *cutter,
					  const struct progress *progress)
{
	return &cutter->buffers->list.items[progress - cutter->progress];
}

/*
 * Finds the first stored bytes in [@start, @end), for @fragment, and returns their
 * offset; @end if there are none. @progress moves up to @start.
 */
static uint64_t find_bytes(const struct aux_buffer *buffer, struct progress *progress,
			   uint64_t start, uint64_t end, struct fragment *fragment)
{
	const struct payload *payloads = buffer->payloads.items;
	size_t count = buffer->payloads.count;
	size_t i = progress->payload;

	/* Of overlapping snapshots, the last that holds @start goes on furthest. */
	while (i < count && (payload_end(&payloads[i]) <= start ||
			     (i + 1 < count && payloads[i + 1].offset <= start)))
		i++;
	progress->payload = i;
	if (i == count || MAX(start, payloads[i].offset) >= end)
		return end;
	start = MAX(start, payloads[i].offset);
	fragment->bytes = payloads[i].bytes + (start - payloads[i].offset);
	fragment->file_offset = payloads[i].file_offset + (start - payloads[i].offset);
	fragment->size_bytes = MIN(end, payload_end(&payloads[i])) - start;
	return start;
}

static void skip_bytes(struct fragment *fragment, size_t size_bytes)
{
	size_bytes = MIN(size_bytes, fragment->size_bytes);
	fragment->bytes += size_bytes;
	fragment->file_offset += size_bytes;
	fragment->size_bytes -= size_bytes;
}

/* @fragment starts @distance_bytes after a frame boundary. */
static void add_fragment(struct cutter *cutter, struct fragment *fragment, uint64_t distance_bytes)
{
	if (fragment->framing == FRAMING_FRAMES && distance_bytes % FRAME_BYTES) {
		size_t cut_bytes = FRAME_BYTES - distance_bytes % FRAME_BYTES;

		note_loss(cutter, GAP_NO_SYNC, MIN(cut_bytes, fragment->size_bytes));
		skip_bytes(fragment, cut_bytes);
	}
	if (!fragment->size_bytes)
		return;
	if (fragment->origin == MAP_NONE)
		note_loss(cutter, GAP_UNKNOWN_SOURCE, fragment->size_bytes);
	else if (!vec_push(&cutter->recording->fragments, *fragment))
		cutter->out_of_memory = true;
}

static bool is_filler(const struct fragment *fragment)
{
	for (size_t i = 0; i < fragment->size_bytes; i++)
		if (fragment->bytes[i] && fragment->bytes[i] != TRBE_FILLER)
			return false;
	return true;
}

static enum framing framing_of(const struct cutter *cutter, const struct marker *aux)
{
	return aux->flags & AUX_RAW || !cutter->etm ? FRAMING_RAW : FRAMING_FRAMES;
}

static uint32_t origin_of(const struct cutter *cutter, const struct fragment *fragment)
{
	return cutter->etm ? perf_etm_origin(cutter->etm, fragment->framing, fragment->cpu) : 0;
}

/* Only an ETE writes raw trace, which opens with a sync or filler; frames open with an id. */
static enum framing guess_framing(const struct cutter *cutter, const struct fragment *fragment)
{
	if (!cutter->etm)
		return FRAMING_RAW;
	bool is_ete = cutter->recording->sources.items[0].protocol == PROTOCOL_ETE;

	return is_ete && (!fragment->bytes[0] || fragment->bytes[0] == TRBE_FILLER) ?
		       FRAMING_RAW :
		       FRAMING_FRAMES;
}

/* Adds the bytes that no AUX record announced: those before @next, or all if it is NULL. */
static void add_unannounced(struct cutter *cutter, struct progress *progress,
			    const struct marker *next)
{
	const struct aux_buffer *buffer = buffer_of(cutter, progress);
	const struct marker *neighbour = next ? next : progress->drain;
	uint64_t end = next ? next->offset : UINT64_MAX;
	uint64_t boundary = progress->done;

	while (progress->done < end) {
		struct fragment fragment = {
			.cpu = buffer->cpu,
			.pid = ID_UNKNOWN,
			.tid = buffer->tid,
			.first_event = progress->drain ? progress->drain->first_event :
							 cutter->timeline->initial_events,
			.end_event =
				next ? next->end_event : (uint32_t)cutter->recording->events.count,
		};
		uint64_t start = find_bytes(buffer, progress, progress->done, end, &fragment);

		progress->done = start + fragment.size_bytes;
		if (!fragment.bytes || is_filler(&fragment))
			continue;
		if (cutter->buffers->per_thread && progress->latest)
			fragment.pid = progress->latest->pid;
		fragment.framing = neighbour ? framing_of(cutter, neighbour) :
					       guess_framing(cutter, &fragment);
		fragment.origin = origin_of(cutter, &fragment);
		cutter->unannounced_bytes += fragment.size_bytes;
		add_fragment(cutter, &fragment, neighbour ? start - boundary : 0);
	}
}

/* Whether the trace that began at @marker may still be in its sink. */
static bool is_open_start(const struct cutter *cutter, const struct marker *marker)
{
	const struct progress *progress = marker->is_start ? progress_of(cutter, marker) : NULL;

	return marker->is_start && (!progress || !progress->drain || progress->drain < marker);
}

/*
 * The marker after which all the trace of @aux was made; NULL if there is none.
 *
 * A shared sink is emptied by the last CPU to stop, into that CPU's buffer. Its trace
 * then reaches back to the oldest start that no AUX record has closed, or to another
 * CPU's silent restart, but never past the time when this buffer last emptied it.
 */
static const struct marker *opening_marker(struct cutter *cutter, const struct progress *progress,
					   const struct marker *aux, bool is_shared)
{
	const struct marker *opening = progress->latest;

	if (!is_shared || !opening)
		return opening;
	while (cutter->oldest_start < aux && !is_open_start(cutter, cutter->oldest_start))
		cutter->oldest_start++;
	opening = MIN(opening, cutter->oldest_start);
	if (cutter->drain && cutter->drain != progress->drain)
		opening = MIN(opening, cutter->drain);
	return progress->drain ? MAX(opening, progress->drain) : opening;
}

/* A sink that makes frames keeps its newest bytes; a TRBE stops, and so keeps its oldest. */
static void read_loss_flags(const struct marker *aux, struct fragment *fragment)
{
	bool truncated = aux->flags & (AUX_TRUNCATED | AUX_PARTIAL);

	if (truncated && fragment->framing == FRAMING_FRAMES)
		fragment->lost_before = GAP_BUFFER_WRAPPED;
	else if (truncated)
		fragment->lost_after = GAP_AUX_TRUNCATED;
	else if (aux->flags & AUX_COLLISION)
		fragment->lost_after = GAP_BUFFER_WRAPPED;
}

static struct fragment fragment_of(struct cutter *cutter, const struct progress *progress,
				   const struct marker *aux)
{
	struct fragment fragment = {
		.framing = framing_of(cutter, aux),
		.cpu = aux->cpu != ID_UNKNOWN ? aux->cpu : buffer_of(cutter, progress)->cpu,
		.pid = aux->pid,
		.tid = aux->tid,
		.time_ns = aux->time_ns,
		.end_event = aux->end_event,
	};
	const struct marker *opening;

	if (cutter->buffers->per_thread && fragment.tid == ID_UNKNOWN)
		fragment.tid = buffer_of(cutter, progress)->tid;
	fragment.origin = origin_of(cutter, &fragment);
	opening = opening_marker(cutter, progress, aux,
				 fragment.framing == FRAMING_FRAMES &&
					 cutter->is_shared[fragment.origin]);
	fragment.first_event = opening ? opening->first_event : cutter->timeline->initial_events;
	fragment.start_ns = opening ? opening->time_ns : 0;
	read_loss_flags(aux, &fragment);
	return fragment;
}

/* In snapshot mode, bytes that no snapshot caught were overwritten. */
static enum gap_reason reason_for_absence(const struct marker *aux)
{
	return aux->flags & AUX_OVERWRITE ? GAP_BUFFER_WRAPPED : GAP_TRACE_MISSING;
}

static enum gap_reason note_absence(struct fragment *beside, const struct marker *aux,
				    uint64_t size_bytes)
{
	if (reason_for_absence(aux) == GAP_TRACE_MISSING)
		beside->missing_bytes += size_bytes;
	return reason_for_absence(aux);
}

/* Adds a fragment for each payload that has a part of @aux: as a rule, one. */
static void add_announced(struct cutter *cutter, struct progress *progress,
			  const struct marker *aux)
{
	const struct aux_buffer *buffer = buffer_of(cutter, progress);
	struct fragment next = fragment_of(cutter, progress, aux);
	uint64_t end = aux->offset + aux->size_bytes;
	uint64_t start = find_bytes(buffer, progress, progress->done, end, &next);
	enum gap_reason lost_after = next.lost_after;

	if (start == end && progress->done < end)
		note_loss(cutter, reason_for_absence(aux), end - progress->done);
	while (start < end) {
		struct fragment fragment = next;
		uint64_t distance_bytes = start - aux->offset;

		if (start > progress->done)
			fragment.lost_before = note_absence(&fragment, aux, start - progress->done);
		progress->done = start + fragment.size_bytes;
		start = find_bytes(buffer, progress, progress->done, end, &next);
		next.lost_before = GAP_NONE;
		fragment.lost_after = GAP_NONE;
		if (start == end)
			fragment.lost_after =
				progress->done < end ?
					note_absence(&fragment, aux, end - progress->done) :
					lost_after;
		add_fragment(cutter, &fragment, distance_bytes);
	}
}

static void cut_at_aux(struct cutter *cutter, struct progress *progress, struct marker *aux)
{
	const struct recording *recording = cutter->recording;
	const struct aux_buffer *buffer = progress ? buffer_of(cutter, progress) : NULL;

	if (!aux->size_bytes) {
		if (aux->flags & (AUX_TRUNCATED | AUX_PARTIAL | AUX_COLLISION))
			note_loss(cutter, GAP_AUX_TRUNCATED, 0);
	} else if (!buffer || !buffer->payloads.count ||
		   aux->offset >= payload_end(vec_last(&buffer->payloads))) {
		note_loss(cutter, reason_for_absence(aux), aux->size_bytes);
	} else {
		add_unannounced(cutter, progress, aux);
		size_t before = recording->fragments.count;

		add_announced(cutter, progress, aux);
		if (recording->fragments.count == before + 1 &&
		    recording->fragments.items[before].size_bytes == aux->size_bytes)
			aux->fragment = (uint32_t)before;
		progress->drain = aux;
		cutter->drain = aux;
	}
}

static void cut_buffers(struct cutter *cutter)
{
	const struct recording *recording = cutter->recording;

	for (size_t sink = 0; sink < recording->sinks.count; sink++) {
		unsigned sources = 0;

		for (size_t id = 0; id < TRACE_ID_COUNT; id++)
			sources += recording->sinks.items[sink].source_of_id[id] != SOURCE_UNKNOWN;
		cutter->is_shared[sink] = sources > 1;
	}
	cutter->oldest_start = cutter->timeline->markers.items;
	vec_for_each(marker, &cutter->timeline->markers) {
		struct progress *progress = progress_of(cutter, marker);

		if (!marker->is_start)
			cut_at_aux(cutter, progress, marker);
		if (progress)
			progress->latest = marker;
	}
	for (size_t i = 0; i < cutter->buffers->list.count; i++)
		add_unannounced(cutter, &cutter->progress[i], NULL);
}

static struct sl_error *report_losses(const struct cutter *cutter)
{
	static const char *const messages[GAP_REASON_COUNT] = {
		[GAP_TRACE_MISSING] =
			"AUX records announce trace that is not in the file; the recorder did not copy it, or a later tool dropped it",
		[GAP_BUFFER_WRAPPED] =
			"AUX records announce trace that no snapshot caught; for a longer history, enlarge the AUX buffer (perf record -m ,SIZE)",
		[GAP_AUX_TRUNCATED] =
			"empty AUX records say that trace was lost: the AUX buffer was full, or the trace unit could not start; enlarge the buffer (perf record -m ,SIZE) or trace less",
		[GAP_UNKNOWN_SOURCE] =
			"trace comes from a CPU that the cs_etm metadata does not describe; record again, with all traced CPUs online at the start",
		[GAP_NO_SYNC] = "stored trace starts inside a frame, whose rest cannot be decoded",
	};
	struct recording *recording = cutter->recording;
	struct sl_error *error = NULL;

	for (unsigned reason = 0; reason < GAP_REASON_COUNT && !error; reason++) {
		const struct loss *loss = &cutter->losses[reason];

		if (loss->count)
			error = recording_add_gap(recording, reason, loss->count, loss->size_bytes,
						  "%s: %s", recording->path, messages[reason]);
	}
	if (error || !cutter->unannounced_bytes)
		return error;
	return recording_add_fact(recording, "trace without AUX records", "%" PRIu64 " bytes",
				  cutter->unannounced_bytes);
}

struct sl_error *perf_fragments_add(const struct perf_buffers *buffers,
				    struct perf_timeline *timeline, const struct perf_etm *etm,
				    struct recording *recording)
{
	struct progress *progress = calloc(buffers->list.count + 1, sizeof(*progress));
	bool *is_shared = calloc(recording->sinks.count + 1, sizeof(*is_shared));
	struct cutter cutter = { .buffers = buffers,
				 .timeline = timeline,
				 .etm = etm,
				 .recording = recording,
				 .progress = progress,
				 .is_shared = is_shared };

	cutter.out_of_memory = !progress || !is_shared ||
			       !vec_reserve(&recording->fragments, timeline->markers.count + 1);
	if (!cutter.out_of_memory)
		cut_buffers(&cutter);
	timeline->has_unannounced = cutter.unannounced_bytes;
	free(progress);
	free(is_shared);
	return cutter.out_of_memory ? error_no_memory() : report_losses(&cutter);
}
