#include "output/event_text.h"

#include "output/escape.h"
#include "output/event_rows.h"

#define COMM_WIDTH 16
#define TYPE_WIDTH 16
#define ADDRESS_WIDTH 16
/* Labels are copied in pieces of this size, so both ends of a copy need this much to spare. */
#define PIECE_BYTES 32
/* For what a branch's line has beside its labels, and for writes that overshoot. */
#define LINE_SLACK_BYTES 192
/* A branch's label ends with its period and its event, and the time goes before those. */
#define EVENT_BYTES 24
#define SECONDS_WIDTH 5
#define NS_PER_SECOND 1000000000U

void event_text_init(struct event_text *text, struct output_view *view,
		     const struct sl_timing *timing)
{
	*text = (struct event_text){ .view = view,
				     .pool.fd = OUT_MEMORY,
				     .has_time = timing->clock == SL_CLOCK_PERF,
				     .has_cycles = timing->has_cycles };
}

void event_text_deinit(struct event_text *text)
{
	out_deinit(&text->pool);
	free(text->contexts.items);
	free(text->locations.items);
}

static void grow_labels(struct labels *labels, size_t index)
{
	size_t count = 2 * index + 64;

	labels->items = resize(labels->items, count, sizeof(*labels->items));
	memset(labels->items + labels->count, 0, (count - labels->count) * sizeof(*labels->items));
	labels->count = count;
}

static inline struct label *label_at(struct labels *labels, size_t index)
{
	if (__builtin_expect(index >= labels->count, 0))
		grow_labels(labels, index);
	return &labels->items[index];
}

/* What has been written to the pool since @offset. */
static struct label finish_label(struct out *pool, size_t offset)
{
	memset(out_room(pool, PIECE_BYTES), 0, PIECE_BYTES);
	return (struct label){ offset, pool->used - offset };
}

static const char *event_name(const struct sl_context *context)
{
	if (!context->has_level)
		return "branches:  ";
	return context->exception_level ? "branches:k:" : "branches:u:";
}

static struct label make_context_label(struct event_text *text, const struct sl_context *context,
				       bool for_branches)
{
	struct out *pool = &text->pool;
	const char *comm = or_unknown(context->comm);
	size_t offset = pool->used, width = text_width(comm);

	out_spaces(pool, width < COMM_WIDTH ? COMM_WIDTH - width : 0);
	escape_terminal(pool, comm);
	out_format(pool, " %5d [%03d] ", context->tid, context->cpu);
	if (for_branches)
		out_format(pool, "%10d %s  ", 1, event_name(context));
	return finish_label(pool, offset);
}

static struct label make_location_label(struct event_text *text, const struct sl_location *location)
{
	const char *symbol = location ? location->symbol : NULL;
	const char *dso = location ? location->dso : NULL;
	struct out *pool = &text->pool;
	size_t offset = pool->used;

	out_char(pool, ' ');
	style_text(text->view, pool, symbol ? STYLE_SYMBOL : STYLE_FAINT, or_unknown(symbol));
	if (symbol) {
		out_char(pool, '+');
		out_address(pool, location->symbol_offset);
	}
	out_text(pool, " (");
	style_text(text->view, pool, dso ? STYLE_PATH : STYLE_FAINT, or_unknown(dso));
	out_char(pool, ')');
	return finish_label(pool, offset);
}

static inline struct label context_label(struct event_text *text, const struct sl_context *context,
					 bool for_branches)
{
	struct label *label = label_at(&text->contexts, context->index);

	if (__builtin_expect(!label->size_bytes, 0))
		*label = make_context_label(text, context, for_branches);
	return *label;
}

static inline struct label location_label(struct event_text *text,
					  const struct sl_location *location)
{
	struct label *label =
		label_at(&text->locations, location ? (size_t)location->index + 1 : 0);

	if (__builtin_expect(!label->size_bytes, 0))
		*label = make_location_label(text, location);
	return *label;
}

static inline char *put_label(char *at, const char *pool, struct label label)
{
	for (size_t done = 0; done < label.size_bytes; done += PIECE_BYTES)
		memcpy(at + done, pool + label.offset + done, PIECE_BYTES);
	return at + label.size_bytes;
}

static inline char *put_address(char *at, uint64_t address)
{
	memset(at, ' ', ADDRESS_WIDTH);
	return put_hex(at + ADDRESS_WIDTH - hex_length(address), address);
}

/* To the right of a field of at least @width. */
static inline char *put_padded(char *at, uint64_t value, unsigned width)
{
	unsigned length = 1;
	char *end;

	for (uint64_t rest = value; rest >= 10; rest /= 10)
		length++;
	for (; width > length; width--)
		*at++ = ' ';
	for (end = at + length; length--; value /= 10)
		at[length] = (char)('0' + value % 10);
	return end;
}

/* Halves the number three times over, each time in all lanes of one word at once. */
static inline char *put_eight_digits(char *at, uint32_t value)
{
	uint64_t lanes = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t high = (lanes * 10486 >> 20) & 0x0000007f0000007fULL;

	lanes = high | (lanes - high * 100) << 16;
	high = (lanes * 103 >> 10) & 0x000f000f000f000fULL;
	lanes = (high | (lanes - high * 10) << 8) + 0x3030303030303030ULL;
	memcpy(at, &lanes, sizeof(lanes));
	return at + sizeof(lanes);
}

/* As `perf script --ns` has it. */
static inline char *put_time(char *at, uint64_t time_ns)
{
	uint32_t fraction = (uint32_t)(time_ns % NS_PER_SECOND);

	at = put_padded(at, time_ns / NS_PER_SECOND, SECONDS_WIDTH);
	*at++ = '.';
	*at++ = (char)('0' + fraction / 100000000);
	at = put_eight_digits(at, fraction % 100000000);
	*at++ = ':';
	*at++ = ' ';
	return at;
}

static inline char *put_cycles(char *at, uint64_t cycles)
{
	static const char name[8] = { ' ', 'c', 'y', 'c', 'l', 'e', 's', '=' };

	memcpy(at, name, sizeof(name));
	return put_padded(at + sizeof(name), cycles, 0);
}

/* In a large program the labels are out of the cache; fetching all at once overlaps the waits. */
static void prefetch_labels(struct event_text *text, const struct sl_event *const *events,
			    size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct label from = location_label(text, events[i]->from.location);
		struct label to = location_label(text, events[i]->to.location);

		__builtin_prefetch(text->pool.bytes + from.offset);
		__builtin_prefetch(text->pool.bytes + from.offset + from.size_bytes);
		__builtin_prefetch(text->pool.bytes + to.offset);
		__builtin_prefetch(text->pool.bytes + to.offset + to.size_bytes);
	}
}

void event_text_branches(struct event_text *text, const struct sl_event *const *events,
			 size_t count)
{
	static const char arrow[4] = { ' ', '=', '>', ' ' };
	struct out *out = &text->view->out;

	prefetch_labels(text, events, count);
	for (size_t i = 0; i < count; i++) {
		const struct sl_event *event = events[i];
		struct label who = context_label(text, event->context, true);
		struct label from = location_label(text, event->from.location);
		struct label to = location_label(text, event->to.location);
		const char *pool = text->pool.bytes;
		char *at = out_room(out, who.size_bytes + from.size_bytes + to.size_bytes +
						 LINE_SLACK_BYTES);

		at = put_label(at, pool, who);
		if (text->has_time) {
			at = put_time(at - EVENT_BYTES, event->time);
			memcpy(at, pool + who.offset + who.size_bytes - EVENT_BYTES, EVENT_BYTES);
			at += EVENT_BYTES;
		}
		at = put_label(put_address(at, event->from.address), pool, from);
		memcpy(at, arrow, sizeof(arrow));
		at = put_label(put_address(at + sizeof(arrow), event->to.address), pool, to);
		if (text->has_cycles)
			at = put_cycles(at, event->cycles);
		*at++ = '\n';
		out_advance(out, at);
	}
}

static void write_label(struct event_text *text, struct label label)
{
	out_bytes(&text->view->out, text->pool.bytes + label.offset, label.size_bytes);
}

static void write_point(struct event_text *text, const char *before, struct sl_point point)
{
	if (!point.location)
		return;
	out_text(&text->view->out, before);
	out_advance(&text->view->out,
		    put_hex(out_room(&text->view->out, ADDRESS_WIDTH), point.address));
	write_label(text, location_label(text, point.location));
}

static void write_range(struct event_text *text, const struct sl_event *event)
{
	struct out *out = &text->view->out;
	char *at = put_hex(out_room(out, LINE_SLACK_BYTES), event->from.address);

	*at++ = '-';
	at = put_hex(at, event->end);
	*at++ = ' ';
	out_advance(out, at);
	for (uint64_t limit = 1000; limit > 1 && event->value < limit; limit /= 10)
		out_char(out, ' ');
	out_decimal(out, event->value);
	out_text(out, event->flags & SL_FLAG_TAKEN ? " E " : " N ");
	out_text(out, event->name);
	write_label(text, location_label(text, event->from.location));
	if (text->has_cycles)
		out_advance(out, put_cycles(out_room(out, LINE_SLACK_BYTES), event->cycles));
}

static void write_context(struct out *out, const struct sl_context *context)
{
	if (context->has_level)
		out_format(out, "EL%u %s %s", context->exception_level, context->security,
			   context->is_64_bit ? "AArch64" : "AArch32");
	else
		out_text(out, context->traced ? "from the trace" : "from the recording");
	if (context->has_context_id)
		out_format(out, " context_id=0x%x", context->context_id);
	if (context->has_vmid)
		out_format(out, " vmid=0x%x", context->vmid);
}

static void write_details(struct event_text *text, const struct sl_event *event)
{
	struct out *out = &text->view->out;

	switch (event->type) {
	case SL_EVENT_RANGE:
		write_range(text, event);
		break;
	case SL_EVENT_CONTEXT:
		write_context(out, event->context);
		break;
	case SL_EVENT_EXCEPTION:
		out_decimal(out, event->value);
		write_point(text, ", returns to ", event->from);
		break;
	case SL_EVENT_TARGET:
		write_point(text, "", event->from);
		break;
	case SL_EVENT_GAP:
		style_text(text->view, out, STYLE_WARNING, event->name);
		write_point(text, " at ", event->from);
		break;
	case SL_EVENT_TRANSACTION:
		out_text(out, event->name);
		break;
	default:
		out_decimal(out, event->value);
		break;
	}
}

void event_text_ranges(struct event_text *text, const struct sl_event *const *events, size_t count)
{
	struct out *out = &text->view->out;

	for (size_t i = 0; i < count; i++) {
		const struct sl_event *event = events[i];
		const char *type = event_type_name(event->type);

		write_label(text, context_label(text, event->context, false));
		if (text->has_time)
			out_advance(out, put_time(out_room(out, LINE_SLACK_BYTES), event->time));
		out_text(out, type);
		if (event->type != SL_EVENT_TRACE_ON && event->type != SL_EVENT_EXCEPTION_RETURN) {
			out_spaces(out, TYPE_WIDTH - strlen(type));
			write_details(text, event);
		}
		out_char(out, '\n');
	}
}
