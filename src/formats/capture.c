#include "formats/capture.h"

#include <unistd.h>

#include "formats/tpiu.h"

/* A DSTREAM block ends with 8 bytes of the probe's own. */
#define DSTREAM_BLOCK_BYTES 512
#define DSTREAM_PAYLOAD_BYTES 504

#define SCRATCH_NAME "a scratch copy of the trace"

/* A scratch file that is being written. After an error, writing does nothing. */
struct copy {
	int fd;
	struct sl_error *error;
	size_t size_bytes;
	size_t pending_bytes;
	uint8_t pending[16384];
};

static void copy_init(struct copy *copy)
{
	*copy = (struct copy){ .fd = -1 };
	copy->error = file_open_scratch(&copy->fd);
}

static void copy_flush(struct copy *copy)
{
	if (!copy->error)
		copy->error =
			file_write(copy->fd, SCRATCH_NAME, copy->pending, copy->pending_bytes);
	copy->pending_bytes = 0;
}

static void copy_append(struct copy *copy, const uint8_t *bytes, size_t size_bytes)
{
	if (size_bytes > sizeof(copy->pending) - copy->pending_bytes)
		copy_flush(copy);
	memcpy(copy->pending + copy->pending_bytes, bytes, size_bytes);
	copy->pending_bytes += size_bytes;
	copy->size_bytes += size_bytes;
}

static struct sl_error *copy_finish(struct copy *copy, struct mapped_file *ret)
{
	*ret = (struct mapped_file){ 0 };
	copy_flush(copy);
	if (!copy->error)
		copy->error = file_map_fd(copy->fd, SCRATCH_NAME, ret);
	if (copy->fd >= 0)
		close(copy->fd);
	return copy->error;
}

struct trace_sink *capture_add_sink(struct recording *recording)
{
	struct trace_sink sink;

	for (size_t id = 0; id < TRACE_ID_COUNT; id++)
		sink.source_of_id[id] = SOURCE_UNKNOWN;
	return vec_push(&recording->sinks, sink) ? vec_last(&recording->sinks) : NULL;
}

static struct sl_error *add_cut_frames(const char *path, size_t head_bytes, size_t tail_bytes,
				       struct recording *recording)
{
	struct sl_error *error = NULL;

	if (head_bytes)
		error = recording_add_gap(recording, GAP_NO_SYNC, 1, head_bytes,
					  "%s: starts inside a frame, which was skipped", path);
	if (tail_bytes && !error)
		error = recording_add_gap(
			recording, GAP_FILE_TRUNCATED, 1, tail_bytes,
			"%s: ends inside a frame, which was skipped; copy the whole buffer", path);
	return error;
}

static struct sl_error *add_fragment(struct fragment fragment, size_t offset, size_t size_bytes,
				     struct recording *recording)
{
	fragment.file_offset = offset;
	fragment.size_bytes = size_bytes;
	return !size_bytes || vec_push(&recording->fragments, fragment) ? NULL : error_no_memory();
}

static struct sl_error *add_frames(const struct capture *capture, struct fragment fragment,
				   struct recording *recording)
{
	const struct mapped_file *file = &capture->file;
	size_t head_bytes = capture->first_frame_offset;
	size_t tail_bytes = (file->size_bytes - head_bytes) % FRAME_BYTES;
	size_t end = file->size_bytes - tail_bytes;
	struct sl_error *error;

	fragment.bytes = file->bytes + head_bytes;
	error = add_fragment(fragment, head_bytes, end - head_bytes, recording);
	if (error)
		return error;
	return add_cut_frames(capture->path,
			      head_bytes - tpiu_leading_sync_bytes(file->bytes, head_bytes),
			      bytes_unless_padding(file->bytes + end, tail_bytes), recording);
}

/* Copies the frames, and ends a fragment at each damage. The fragments have no bytes yet. */
static struct sl_error *copy_frames(struct tpiu_reader *reader, struct copy *copy,
				    struct fragment fragment, struct recording *recording)
{
	size_t start = 0, damaged_bytes = 0;
	uint8_t frame[FRAME_BYTES];
	struct sl_error *error = NULL;

	while (!error && !copy->error && tpiu_next_frame(reader, frame)) {
		if (reader->damaged_bytes != damaged_bytes) {
			error = add_fragment(fragment, start, copy->size_bytes - start, recording);
			damaged_bytes = reader->damaged_bytes;
			start = copy->size_bytes;
		}
		copy_append(copy, frame, sizeof(frame));
	}
	return error ? error : add_fragment(fragment, start, copy->size_bytes - start, recording);
}

static struct sl_error *add_port_frames(const char *path, const struct mapped_file *port,
					struct fragment fragment, struct recording *recording)
{
	size_t first = recording->fragments.count;
	struct tpiu_reader reader;
	struct mapped_file frames;
	struct sl_error *error;
	struct copy copy;

	tpiu_reader_init(&reader, port->bytes, port->size_bytes);
	copy_init(&copy);
	error = copy_frames(&reader, &copy, fragment, recording);
	if (error) {
		sl_error_destroy(copy.error);
		copy.error = error;
	}
	error = copy_finish(&copy, &frames);
	if (!error)
		error = recording_keep_file(recording, frames);
	if (error)
		return error;
	for (size_t i = first; i < recording->fragments.count; i++)
		recording->fragments.items[i].bytes =
			frames.bytes + recording->fragments.items[i].file_offset;
	if (reader.damaged_bytes)
		error = recording_add_gap(
			recording, GAP_FILE_DAMAGED, 1, reader.damaged_bytes,
			"%s: what lies between some frame syncs is not whole frames, and was skipped; check the trace port's width and clock",
			path);
	if (error)
		return error;
	return add_cut_frames(path, reader.cut_head_bytes, reader.cut_tail_bytes, recording);
}

static struct sl_error *take_copy(struct capture *capture, struct copy *copy,
				  struct recording *recording)
{
	struct sl_error *error = copy_finish(copy, &capture->file);

	return error ? error : recording_keep_file(recording, capture->file);
}

struct sl_error *capture_rotate(struct capture *capture, size_t offset, struct recording *recording)
{
	const struct mapped_file *file = &capture->file;
	struct copy copy;

	copy_init(&copy);
	if (!copy.error)
		copy.error = file_write(copy.fd, SCRATCH_NAME, file->bytes + offset,
					file->size_bytes - offset);
	if (!copy.error)
		copy.error = file_write(copy.fd, SCRATCH_NAME, file->bytes, offset);
	return take_copy(capture, &copy, recording);
}

struct sl_error *capture_strip_dstream(struct capture *capture, struct recording *recording)
{
	const struct mapped_file *file = &capture->file;
	struct copy copy;

	copy_init(&copy);
	for (size_t at = 0; at < file->size_bytes && !copy.error; at += DSTREAM_BLOCK_BYTES)
		copy_append(&copy, file->bytes + at,
			    MIN(file->size_bytes - at, DSTREAM_PAYLOAD_BYTES));
	capture->layout = LAYOUT_TPIU;
	return take_copy(capture, &copy, recording);
}

static struct sl_error *add_dstream(struct capture capture, struct fragment fragment,
				    struct recording *recording)
{
	struct sl_error *error = capture_strip_dstream(&capture, recording);

	return error ? error : add_port_frames(capture.path, &capture.file, fragment, recording);
}

struct sl_error *capture_add(const struct capture *capture, const struct fragment *model,
			     struct recording *recording)
{
	struct fragment fragment = *model;

	fragment.first_event = fragment.end_event = (uint32_t)recording->events.count;
	fragment.framing = capture->layout == LAYOUT_RAW ? FRAMING_RAW : FRAMING_FRAMES;
	switch (capture->layout) {
	case LAYOUT_FRAMES:
		return add_frames(capture, fragment, recording);
	case LAYOUT_TPIU:
		return add_port_frames(capture->path, &capture->file, fragment, recording);
	case LAYOUT_DSTREAM:
		return add_dstream(*capture, fragment, recording);
	default:
		fragment.bytes = capture->file.bytes;
		return add_fragment(fragment, 0, capture->file.size_bytes, recording);
	}
}
