#include "engine/stream_table.h"

#include "base/bisect.h"

/* More than a sink's buffer holds. A stream that does not fit is stripped for itself. */
#define SORTED_MAX_BYTES ((size_t)256 << 20)

void stream_table_deinit(struct stream_table *table)
{
	for (size_t i = 0; i < table->streams.count; i++)
		stream_table_end(table, i);
	vec_deinit(&table->streams);
}

static const struct fragment *start_fragment(struct demux *demux, uint32_t index)
{
	demux->sorted = NULL;
	demux_start(demux, &demux->recording->fragments.items[index], 0);
	return demux->fragment;
}

/* Where the stream of @source is, or would be, among @count of one fragment. */
static size_t place_of(const struct stream_entry *streams, size_t count, uint32_t source)
{
	return bisect(at, count, streams[at].work.source < source);
}

/* The fragment's streams are the last of the table, from @first on. */
static bool count_chunk(struct stream_table *table, size_t first, struct work work,
			const struct source_chunk *chunk)
{
	size_t count = table->streams.count - first, at;
	struct stream_entry *streams;

	if (!vec_reserve(&table->streams, 1))
		return false;
	streams = table->streams.items + first;
	at = place_of(streams, count, chunk->source);
	if (at == count || streams[at].work.source != chunk->source) {
		memmove(streams + at + 1, streams + at, (count - at) * sizeof(*streams));
		work.source = chunk->source;
		streams[at] = (struct stream_entry){ .work = work };
		table->streams.count++;
	}
	streams[at].size_bytes += chunk->size_bytes;
	return true;
}

bool stream_table_add(struct stream_table *table, struct demux *demux, struct work work)
{
	size_t first = table->streams.count;

	if (work.source != SOURCE_ALL)
		return vec_push(&table->streams, (struct stream_entry){ .work = work });
	start_fragment(demux, work.fragment);
	while (demux_next(demux, work.end)) {
		for (unsigned i = 0; i < demux->chunk_count; i++) {
			if (!count_chunk(table, first, work, &demux->chunks[i]))
				return false;
		}
	}
	return true;
}

/* The streams that are being sorted out of one fragment, by source. */
struct choice {
	struct stream_entry *streams[TRACE_ID_COUNT];
	size_t count, size_bytes;
};

static bool is_sortable(const struct stream_entry *stream)
{
	return stream->size_bytes && !stream->is_begun && !stream->sorted &&
	       stream->work.source != SOURCE_UNKNOWN;
}

/* The stream at @index, and as many of the others in its fragment as fit and have not begun. */
static void choose(const struct stream_table *table, size_t index, struct choice *ret)
{
	struct stream_entry *all = table->streams.items, *wanted = all + index, *stream = wanted;

	ret->count = 0;
	ret->size_bytes = wanted->size_bytes;
	if (!is_sortable(wanted) || table->sorted_bytes + ret->size_bytes > SORTED_MAX_BYTES)
		return;
	while (stream > all && stream[-1].work.fragment == wanted->work.fragment)
		stream--;
	for (;
	     stream < all + table->streams.count && stream->work.fragment == wanted->work.fragment;
	     stream++) {
		size_t more_bytes = stream == wanted ? 0 : stream->size_bytes;

		if (!is_sortable(stream) ||
		    table->sorted_bytes + ret->size_bytes + more_bytes > SORTED_MAX_BYTES)
			continue;
		ret->size_bytes += more_bytes;
		ret->streams[ret->count++] = stream;
	}
}

static bool make_room(struct stream_table *table, struct stream_entry *stream)
{
	stream->sorted = calloc(1, sizeof(*stream->sorted));
	if (!stream->sorted)
		return false;
	table->sorted_bytes += stream->size_bytes;
	stream->sorted->source = stream->work.source;
	stream->sorted->bytes = malloc(stream->size_bytes);
	return stream->sorted->bytes;
}

/* Small pieces are joined, so that the source's tapes are as long as if it were alone. */
static bool append(struct stream_entry *stream, const struct source_chunk *chunk, size_t offset)
{
	struct sorted_stream *sorted = stream->sorted;
	size_t count = sorted->chunks.count;
	size_t start = count > 1 ? sorted->chunks.items[count - 2].position : 0;
	/* A file that changes under us may have more than was counted. */
	size_t size_bytes = MIN(chunk->size_bytes, stream->size_bytes - sorted->size_bytes);

	memcpy(sorted->bytes + sorted->size_bytes, chunk->bytes, size_bytes);
	sorted->size_bytes += size_bytes;
	if (count && !vec_last(&sorted->chunks)->lost_after &&
	    (sorted->size_bytes - start <= FRAMES_CHUNK_BYTES ||
	     vec_last(&sorted->chunks)->offset == offset))
		sorted->chunks.count--;
	return vec_push(&sorted->chunks,
			(struct sorted_chunk){ offset, sorted->size_bytes, false });
}

static bool sort_chunks(const struct choice *choice, const struct demux *demux)
{
	for (const struct source_chunk *chunk = demux->chunks;
	     chunk < demux->chunks + demux->chunk_count; chunk++) {
		size_t at =
			bisect(i, choice->count, choice->streams[i]->work.source < chunk->source);

		if (at < choice->count && choice->streams[at]->work.source == chunk->source &&
		    !append(choice->streams[at], chunk, demux->offset))
			return false;
	}
	for (size_t i = 0; demux->lost_after && i < choice->count; i++) {
		struct sorted_stream *sorted = choice->streams[i]->sorted;

		if (sorted->chunks.count)
			vec_last(&sorted->chunks)->lost_after = true;
	}
	return true;
}

static bool sort(struct stream_table *table, struct demux *demux, size_t index)
{
	const struct fragment *fragment;
	struct choice choice;

	choose(table, index, &choice);
	if (choice.count < 2)
		return true;
	for (size_t i = 0; i < choice.count; i++) {
		if (!make_room(table, choice.streams[i]))
			return false;
	}
	fragment = start_fragment(demux, table->streams.items[index].work.fragment);
	while (demux_next(demux, fragment->size_bytes)) {
		if (!sort_chunks(&choice, demux))
			return false;
	}
	return true;
}

bool stream_table_begin(struct stream_table *table, struct demux *demux, size_t index)
{
	bool ok = table->streams.items[index].sorted || sort(table, demux, index);

	table->streams.items[index].is_begun = true;
	return ok;
}

void stream_table_end(struct stream_table *table, size_t index)
{
	struct stream_entry *stream = &table->streams.items[index];

	if (!stream->sorted)
		return;
	table->sorted_bytes -= stream->size_bytes;
	free(stream->sorted->bytes);
	vec_deinit(&stream->sorted->chunks);
	free(stream->sorted);
	stream->sorted = NULL;
}
