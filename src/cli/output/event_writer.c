#include "output/event_writer.h"

#include <pthread.h>
#include <sched.h>

#include "output/event_rows.h"
#include "output/event_text.h"

/* More threads would only wait for the one that decodes. */
#define FORMATTERS_MAX 8
#define PARTS_PER_FORMATTER 2
#define PART_EVENTS 4096
/* A listing that is shorter than this is not worth a thread. */
#define ROWS_BEFORE_THREADS 32768
/* Of a part whose turn has come, so many rows are written at a time, while they are in the cache.
 */
#define ROWS_PER_WRITE 512

enum part_state {
	PART_FILLING,
	PART_QUEUED,
	PART_TAKEN,
	PART_FORMATTED,
};

struct part {
	enum part_state state;
	size_t first_row, count;
	struct out text;
	struct sl_event events[PART_EVENTS];
	const struct sl_event *list[PART_EVENTS];
};

/* One thread's own. */
struct formatter {
	struct event_writer *writer;
	pthread_t thread;
	struct output_view view;
	struct event_text text;
};

struct event_writer {
	struct output_view *view;
	const struct sl_timing *timing;
	bool ranges;
	struct event_rows table;
	size_t rows;
	/* The first is the caller's. */
	struct formatter *formatters[FORMATTERS_MAX];
	unsigned wanted_threads, threads;

	/* A ring; NULL until there are threads. */
	struct part *parts;
	size_t part_count;
	int fd;
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_room;
	/* Under the lock, as are the parts' states: how many have been queued, and written. */
	size_t queued, written;
	bool is_writing, is_closing;
	int errnum;
};

static void format(struct formatter *formatter, struct output_view *view, size_t first_row,
		   const struct sl_event *const *events, size_t count)
{
	const struct event_writer *writer = formatter->writer;

	formatter->text.view = view;
	if (view->format != FORMAT_TEXT)
		for (size_t i = 0; i < count; i++)
			event_rows_write(view, &writer->table, first_row + i, events[i]);
	else if (writer->ranges)
		event_text_ranges(&formatter->text, events, count);
	else
		event_text_branches(&formatter->text, events, count);
}

static struct formatter *formatter_create(struct event_writer *writer)
{
	struct formatter *formatter = resize(NULL, 1, sizeof(*formatter));

	*formatter = (struct formatter){ .writer = writer, .view = *writer->view };
	formatter->view.out = (struct out){ .fd = OUT_MEMORY };
	event_text_init(&formatter->text, &formatter->view, writer->timing);
	return formatter;
}

static void formatter_destroy(struct formatter *formatter)
{
	event_text_deinit(&formatter->text);
	out_deinit(&formatter->view.out);
	free(formatter);
}

static struct part *part_at(const struct event_writer *writer, size_t number)
{
	return &writer->parts[number % writer->part_count];
}

/* Only for the thread whose turn it is. Returns why this write or an earlier one failed, or 0. */
static int write_text(const struct event_writer *writer, struct out *text, int errnum)
{
	text->fd = writer->fd;
	text->errnum = errnum;
	out_flush(text);
	text->fd = OUT_MEMORY;
	return text->errnum;
}

static int stream_part(struct formatter *formatter, const struct part *part, int errnum)
{
	for (size_t done = 0, count; done < part->count; done += count) {
		count = part->count - done < ROWS_PER_WRITE ? part->count - done : ROWS_PER_WRITE;
		format(formatter, &formatter->view, part->first_row + done, part->list + done,
		       count);
		errnum = write_text(formatter->writer, &formatter->view.out, errnum);
	}
	return errnum;
}

static void keep_part(struct formatter *formatter, struct part *part)
{
	struct output_view view = formatter->view;

	view.out = part->text;
	format(formatter, &view, part->first_row, part->list, part->count);
	part->text = view.out;
}

/* These three are called with the lock held, and let go of it for a while. */

static void write_formatted(struct event_writer *writer)
{
	while (!writer->is_writing && writer->written < writer->queued &&
	       part_at(writer, writer->written)->state == PART_FORMATTED) {
		struct part *part = part_at(writer, writer->written);
		int errnum = writer->errnum;

		writer->is_writing = true;
		pthread_mutex_unlock(&writer->lock);
		errnum = write_text(writer, &part->text, errnum);
		pthread_mutex_lock(&writer->lock);
		writer->is_writing = false;
		writer->errnum = errnum;
		writer->written++;
		part->state = PART_FILLING;
		pthread_cond_signal(&writer->has_room);
	}
}

/* The caller's thread takes the latest, which leaves the others those whose turn has come. */
static bool take_part(struct formatter *formatter, bool latest)
{
	struct event_writer *writer = formatter->writer;

	for (size_t i = 0; i < writer->queued - writer->written; i++) {
		size_t number = latest ? writer->queued - 1 - i : writer->written + i;
		struct part *part = part_at(writer, number);
		bool has_turn = number == writer->written;
		int errnum = writer->errnum;

		if (part->state != PART_QUEUED)
			continue;
		part->state = PART_TAKEN;
		pthread_mutex_unlock(&writer->lock);
		if (has_turn)
			errnum = stream_part(formatter, part, errnum);
		else
			keep_part(formatter, part);
		pthread_mutex_lock(&writer->lock);
		if (has_turn)
			writer->errnum = errnum;
		part->state = PART_FORMATTED;
		write_formatted(writer);
		return true;
	}
	return false;
}

static void wait_until_unwritten(struct event_writer *writer, size_t most)
{
	while (writer->queued - writer->written > most)
		if (!take_part(writer->formatters[0], true))
			pthread_cond_wait(&writer->has_room, &writer->lock);
	writer->view->out.errnum = writer->errnum;
}

static void *run_formatter(void *argument)
{
	struct formatter *formatter = argument;
	struct event_writer *writer = formatter->writer;

	pthread_mutex_lock(&writer->lock);
	while (!writer->is_closing)
		if (!take_part(formatter, false))
			pthread_cond_wait(&writer->has_work, &writer->lock);
	pthread_mutex_unlock(&writer->lock);
	return NULL;
}

/* The part that is being filled. There is room for the next afterwards, or all is written. */
static void queue_part(struct event_writer *writer, bool is_last)
{
	struct part *part;

	pthread_mutex_lock(&writer->lock);
	part_at(writer, writer->queued++)->state = PART_QUEUED;
	pthread_cond_signal(&writer->has_work);
	wait_until_unwritten(writer, is_last ? 0 : writer->part_count - 1);
	writer->is_closing = is_last;
	pthread_mutex_unlock(&writer->lock);
	part = part_at(writer, writer->queued);
	part->first_row = writer->rows;
	part->count = 0;
}

/* A thread that cannot start only leaves more to the others. */
static void start_threads(struct event_writer *writer)
{
	out_flush(&writer->view->out);
	writer->fd = writer->view->out.fd;
	writer->errnum = writer->view->out.errnum;
	writer->part_count = (size_t)PARTS_PER_FORMATTER * writer->wanted_threads;
	writer->parts = resize(NULL, writer->part_count, sizeof(struct part));
	for (struct part *part = writer->parts; part < writer->parts + writer->part_count; part++) {
		part->state = PART_FILLING;
		part->first_row = writer->rows;
		part->count = 0;
		part->text = (struct out){ .fd = OUT_MEMORY };
		for (size_t i = 0; i < PART_EVENTS; i++)
			part->list[i] = &part->events[i];
	}
	for (; writer->threads < writer->wanted_threads; writer->threads++) {
		struct formatter *formatter = formatter_create(writer);

		if (pthread_create(&formatter->thread, NULL, run_formatter, formatter)) {
			formatter_destroy(formatter);
			return;
		}
		writer->formatters[writer->threads] = formatter;
	}
}

static unsigned count_cores(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : (unsigned)CPU_COUNT(&cpus);
}

struct event_writer *event_writer_create(struct output_view *view, bool ranges,
					 const struct sl_timing *timing, unsigned threads)
{
	struct event_writer *writer = resize(NULL, 1, sizeof(*writer));

	threads = threads ? threads : count_cores();
	*writer = (struct event_writer){
		.view = view,
		.timing = timing,
		.ranges = ranges,
		.wanted_threads = threads < FORMATTERS_MAX ? threads : FORMATTERS_MAX,
		.threads = 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.has_room = PTHREAD_COND_INITIALIZER,
	};
	if (view->format != FORMAT_TEXT)
		event_rows_begin(view, &writer->table, ranges, timing);
	writer->formatters[0] = formatter_create(writer);
	return writer;
}

void event_writer_add(struct event_writer *writer, const struct sl_event *const *events,
		      size_t count)
{
	if (!writer->parts) {
		format(writer->formatters[0], writer->view, writer->rows, events, count);
		writer->rows += count;
		if (writer->wanted_threads > 1 && writer->rows >= ROWS_BEFORE_THREADS)
			start_threads(writer);
		return;
	}
	while (count) {
		struct part *part = part_at(writer, writer->queued);
		size_t taken =
			PART_EVENTS - part->count < count ? PART_EVENTS - part->count : count;
		struct sl_event *copies = part->events + part->count;

		for (size_t i = 0; i < taken; i++)
			copies[i] = *events[i];
		events += taken;
		count -= taken;
		writer->rows += taken;
		part->count += taken;
		if (part->count == PART_EVENTS)
			queue_part(writer, false);
	}
}

void event_writer_destroy(struct event_writer *writer)
{
	if (writer->parts) {
		queue_part(writer, true);
		pthread_cond_broadcast(&writer->has_work);
	}
	for (unsigned i = 0; i < writer->threads; i++) {
		if (i)
			pthread_join(writer->formatters[i]->thread, NULL);
		formatter_destroy(writer->formatters[i]);
	}
	for (size_t i = 0; i < writer->part_count; i++)
		out_deinit(&writer->parts[i].text);
	free(writer->parts);
	free(writer);
}
