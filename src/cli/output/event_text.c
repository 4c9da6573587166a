#include "output/event_text.h"

#include "output/escape.h"
#include "output/event_rows.h"

#define COMM_WIDTH 16
#define TYPE_WIDTH 16
#define ADDRESS_WIDTH 16
/* Labels are copied in pieces of this size, so both ends of a copy need this much to spare. */
#define PIECE_BYTES 96
/* For what a branch's line has beside its labels, and for writes that overshoot. */
#define LINE_SLACK_BYTES 192
/* A branch's label ends with its time's nine decimals, ": ", its period and its event. */
#define DECIMALS_FROM_END_BYTES 35
/* Labels are made afresh once they take this much. */
#define POOL_MAX_BYTES ((size_t)256 << 20)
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
static struct label finish_label(struct out *pool, size_t offset, uint64_t shown)
{
	memset(out_room(pool, PIECE_BYTES), 0, PIECE_BYTES);
	return (struct label){ (uint32_t)offset, (uint32_t)(pool->used - offset), shown };
}

static void bound_pool(struct event_text *text)
{
	if (text->pool.used < POOL_MAX_BYTES)
		return;
	text->pool.used = 0;
	text->contexts.count = text->locations.count = 0;
}

static const char *event_name(const struct sl_context *context)
{
	if (!context->has_level)
		return "branches:  ";
	return context->exception_level ? "branches:k:" : "branches:u:";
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
static inline uint64_t eight_digits(uint32_t value)
{
	uint64_t lanes = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t high = (lanes * 10486 >> 20) & 0x0000007f0000007fULL;

	lanes = high | (lanes - high * 100) << 16;
	high = (lanes * 103 >> 10) & 0x000f000f000f000fULL;
	return high | (lanes - high * 10) << 8;
}

static inline void put_digits(char *at, uint64_t digits)
{
	digits += 0x3030303030303030ULL;
	memcpy(at, &digits, sizeof(digits));
}

static inline char *put_decimals(char *at, uint32_t fraction_ns)
{
	*at = (char)('0' + fraction_ns / 100000000);
	put_digits(at + 1, eight_digits(fraction_ns % 100000000));
	return at + 9;
}

/* As `perf script --ns` has it. */
static inline char *put_time(char *at, uint64_t time_ns)
{
	at = put_padded(at, time_ns / NS_PER_SECOND, SECONDS_WIDTH);
	*at++ = '.';
	at = put_decimals(at, (uint32_t)(time_ns % NS_PER_SECOND));
	*at++ = ':';
	*at++ = ' ';
	return at;
}

static inline char *put_cycles(char *at, uint64_t cycles)
{
	static const char name[8] = { ' ', 'c', 'y', 'c', 'l', 'e', 's', '=' };
	uint64_t digits = eight_digits((uint32_t)(cycles % 100000000));
	unsigned zeros = (unsigned)__builtin_ctzll(digits | 1ULL << 56) / 8;

	memcpy(at, name, sizeof(name));
	at += sizeof(name);
	if (__builtin_expect(cycles >= 100000000, 0))
		return put_padded(at, cycles, 0);
	put_digits(at, digits >> 8 * zeros);
	return at + 8 - zeros;
}

static struct label make_context_label(struct event_text *text, const struct sl_event *event,
				       bool for_branches)
{
	const struct sl_context *context = event->context;
	struct out *pool = &text->pool;
	const char *comm = or_unknown(context->comm);
	size_t offset = pool->used, width = text_width(comm);

	out_spaces(pool, width < COMM_WIDTH ? COMM_WIDTH - width : 0);
	escape_terminal(pool, comm);
	out_format(pool, " %5d [%03d] ", context->tid, context->cpu);
	if (for_branches && text->has_time)
		out_advance(pool, put_time(out_room(pool, LINE_SLACK_BYTES), event->time));
	if (for_branches)
		out_format(pool, "%10d %s  ", 1, event_name(context));
	return finish_label(pool, offset, event->time - event->time % NS_PER_SECOND);
}

/* It begins with a field for the address. */
static struct label make_location_label(struct event_text *text, const struct sl_location *location)
{
	const char *symbol = location ? location->symbol : NULL;
	const char *dso = location ? location->dso : NULL;
	struct out *pool = &text->pool;
	size_t offset = pool->used;

	out_format(pool, "%*d ", ADDRESS_WIDTH, 0);
	style_text(text->view, pool, symbol ? STYLE_SYMBOL : STYLE_FAINT, or_unknown(symbol));
	if (symbol) {
		out_char(pool, '+');
		out_address(pool, location->symbol_offset);
	}
	out_text(pool, " (");
	style_text(text->view, pool, dso ? STYLE_PATH : STYLE_FAINT, or_unknown(dso));
	out_char(pool, ')');
	return finish_label(pool, offset, 0);
}

static inline struct label context_label(struct event_text *text, const struct sl_event *event,
					 bool for_branches)
{
	struct label *label = label_at(&text->contexts, event->context->index);
	bool is_stale =
		for_branches && text->has_time && event->time - label->shown >= NS_PER_SECOND;

	if (__builtin_expect(!label->size_bytes || is_stale, 0))
		*label = make_context_label(text, event, for_branches);
	return *label;
}

static inline struct label *location_label(struct event_text *text,
					   const struct sl_location *location)
{
	struct label *label =
		label_at(&text->locations, location ? (size_t)location->index + 1 : 0);

	if (__builtin_expect(!label->size_bytes, 0))
		*label = make_location_label(text, location);
	return label;
}

static inline char *put_label(char *at, const char *pool, struct label label)
{
	size_t done = 0;

	do
		memcpy(at + done, pool + label.offset + done, PIECE_BYTES);
	while (__builtin_expect((done += PIECE_BYTES) < label.size_bytes, 0));
	return at + label.size_bytes;
}

static void show_address(char *pool, struct label *label, uint64_t address)
{
	char field[2 * ADDRESS_WIDTH];

	put_address(field, address);
	memcpy(pool + label->offset, field, ADDRESS_WIDTH);
	label->shown = address;
}

static inline char *put_point(char *at, char *pool, struct label *label, uint64_t address)
{
	if (__builtin_expect(label->shown != address, 0))
		show_address(pool, label, address);
	return put_label(at, pool, *label);
}

/*
 * Makes the locations' labels. In a large program they are out of the cache, and fetching all at
 * once overlaps the waits.
 */
static void prefetch_labels(struct event_text *text, const struct sl_event *const *events,
			    size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t from = location_label(text, events[i]->from.location)->offset;
		size_t to = location_label(text, events[i]->to.location)->offset;

		__builtin_prefetch(text->pool.bytes + from);
		__builtin_prefetch(text->pool.bytes + from + PIECE_BYTES - 1);
		__builtin_prefetch(text->pool.bytes + to);
		__builtin_prefetch(text->pool.bytes + to + PIECE_BYTES - 1);
	}
}

static inline struct label *made_label(struct label *labels, const struct sl_location *location)
{
	return labels + (location ? (size_t)location->index + 1 : 0);
}

void event_text_branches(struct event_text *text, const struct sl_event *const *events,
			 size_t count)
{
	static const char arrow[4] = { ' ', '=', '>', ' ' };
	const bool has_time = text->has_time, has_cycles = text->has_cycles;
	struct out *out = &text->view->out;
	struct label *labels;

	bound_pool(text);
	prefetch_labels(text, events, count);
	labels = text->locations.items;
	for (size_t i = 0; i < count; i++) {
		const struct sl_event *event = events[i];
		struct label who = context_label(text, event, true);
		struct label *from = made_label(labels, event->from.location);
		struct label *to = made_label(labels, event->to.location);
		char *pool = text->pool.bytes;
		char *at = out_room(out, (size_t)who.size_bytes + from->size_bytes +
						 to->size_bytes + LINE_SLACK_BYTES);

		at = put_label(at, pool, who);
		if (has_time)
			put_decimals(at - DECIMALS_FROM_END_BYTES,
				     (uint32_t)(event->time - who.shown));
		at = put_point(at, pool, from, event->from.address);
		memcpy(at, arrow, sizeof(arrow));
		at = put_point(at + sizeof(arrow), pool, to, event->to.address);
		if (has_cycles)
			at = put_cycles(at, event->cycles);
		*at++ = '\n';
		out_advance(out, at);
	}
}

static void write_label(struct event_text *text, struct label label)
{
	out_bytes(&text->view->out, text->pool.bytes + label.offset, label.size_bytes);
}

static void write_location(struct event_text *text, const struct sl_location *location)
{
	struct label label = *location_label(text, location);

	label.offset += ADDRESS_WIDTH;
	label.size_bytes -= ADDRESS_WIDTH;
	write_label(text, label);
}

static void write_point(struct event_text *text, const char *before, struct sl_point point)
{
	if (!point.location)
		return;
	out_text(&text->view->out, before);
	out_advance(&text->view->out,
		    put_hex(out_room(&text->view->out, ADDRESS_WIDTH), point.address));
	write_location(text, point.location);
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
	write_location(text, event->from.location);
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
		if (event->name)
			out_format(out, " (%s)", event->name);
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

	bound_pool(text);
	for (size_t i = 0; i < count; i++) {
		const struct sl_event *event = events[i];
		const char *type = event_type_name(event->type);

		write_label(text, context_label(text, event, false));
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
