/* Packets as text, for `dump`. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "decode/etm/etm.h"
#include "decode/etm/stream.h"

struct lister {
	struct decoder base;
	const struct trace_source *source;
	struct stream stream;
	packet_visitor visit;
	void *context;
	bool stopped;
	char text[256];
	size_t length;
};

static const char *const type_names[] = {
	[PACKET_BAD] = "bad",
	[PACKET_ASYNC] = "async",
	[PACKET_TRACE_INFO] = "trace_info",
	[PACKET_TRACE_ON] = "trace_on",
	[PACKET_OVERFLOW] = "overflow",
	[PACKET_DISCARD] = "discard",
	[PACKET_IGNORE] = "ignore",
	[PACKET_ATOMS] = "atoms",
	[PACKET_ADDRESS] = "address",
	[PACKET_SOURCE_ADDRESS] = "source_address",
	[PACKET_CONTEXT] = "context",
	[PACKET_EXCEPTION] = "exception",
	[PACKET_EXCEPTION_RETURN] = "exception_return",
	[PACKET_FUNCTION_RETURN] = "function_return",
	[PACKET_Q] = "q",
	[PACKET_COMMIT] = "commit",
	[PACKET_CANCEL] = "cancel",
	[PACKET_CYCLES] = "cycles",
	[PACKET_TIMESTAMP] = "timestamp",
	[PACKET_TIMESTAMP_MARKER] = "timestamp_marker",
	[PACKET_EVENT] = "event",
	[PACKET_TRANSACTION] = "transaction",
	[PACKET_INSTRUMENTATION] = "instrumentation",
};

/* No packet has enough fields to fill the buffer. */
PRINTF_LIKE(2, 3) static void add_field(struct lister *lister, const char *format, ...)
{
	va_list args;

	if (lister->length)
		lister->text[lister->length++] = ' ';
	va_start(args, format);
	lister->length += (size_t)vsnprintf(lister->text + lister->length,
					    sizeof(lister->text) - lister->length, format, args);
	va_end(args);
}

static void describe_atoms(struct lister *lister, const struct packet *packet)
{
	char atoms[32];

	for (unsigned i = 0; i < packet->atom_count; i++)
		atoms[i] = packet->atoms >> i & 1 ? 'E' : 'N';
	add_field(lister, "%.*s", (int)packet->atom_count, atoms);
}

static void describe_context(struct lister *lister, const struct context *context)
{
	static const char *const states[] = { [SECURITY_SECURE] = "secure",
					      [SECURITY_NON_SECURE] = "non-secure",
					      [SECURITY_ROOT] = "root",
					      [SECURITY_REALM] = "realm" };

	add_field(lister, "el=%u %s %s", context->exception_level, states[context->security],
		  context->is_64_bit ? "aarch64" : "aarch32");
	if (context->has_vmid)
		add_field(lister, "vmid=%" PRIu32, context->vmid);
	if (context->has_context_id)
		add_field(lister, "context_id=%" PRIu32, context->context_id);
}

static void describe_value(struct lister *lister, const struct packet *packet)
{
	static const char *const transactions[] = { [TRANSACTION_START] = "start",
						    [TRANSACTION_COMMIT] = "commit",
						    [TRANSACTION_FAIL] = "fail" };

	switch (packet->type) {
	case PACKET_TRACE_INFO:
		add_field(lister, "speculative=%" PRIu32 " cycle_threshold=%" PRIu32 "%s",
			  packet->elements, packet->threshold,
			  packet->in_transaction ? " in_transaction" : "");
		break;
	case PACKET_EXCEPTION:
		add_field(lister, "number=%" PRIu64 "%s", packet->value,
			  packet->address_is_target ? " at_branch_target" : "");
		break;
	case PACKET_Q:
		add_field(lister, "instructions=%" PRIu64, packet->value);
		break;
	case PACKET_COMMIT:
	case PACKET_CANCEL:
		add_field(lister, "elements=%" PRIu32 "%s", packet->elements,
			  packet->mispredicts ? " mispredict" : "");
		break;
	case PACKET_CYCLES:
		add_field(lister, "count=%" PRIu64, packet->value);
		if (packet->elements)
			add_field(lister, "commit=%" PRIu32, packet->elements);
		break;
	case PACKET_TRANSACTION:
		add_field(lister, "%s", transactions[packet->value]);
		break;
	case PACKET_TIMESTAMP:
	case PACKET_EVENT:
	case PACKET_INSTRUMENTATION:
		add_field(lister, "value=0x%" PRIx64, packet->value);
		break;
	default:
		break;
	}
}

static void show(struct lister *lister, struct listed_packet packet)
{
	packet.source = lister->source;
	packet.text = lister->length ? lister->text : "";
	lister->stopped = lister->stopped || !lister->visit(lister->context, &packet);
	lister->length = 0;
}

static void show_leftover(struct lister *lister, const char *type, uint64_t size_bytes,
			  uint64_t end_position)
{
	if (!size_bytes)
		return;
	add_field(lister, "bytes=%" PRIu64, size_bytes);
	show(lister, (struct listed_packet){ .position = end_position - size_bytes, .type = type });
}

static void feed(struct decoder *base, const uint8_t *bytes, size_t size_bytes)
{
	struct lister *lister = (struct lister *)base;
	struct stream_packet in;

	stream_feed(&lister->stream, bytes, size_bytes, base->position);
	base->position += size_bytes;
	while (!lister->stopped && stream_next(&lister->stream, &in)) {
		show_leftover(lister, "no_sync", in.skipped_bytes, in.position);
		if (in.packet.atom_count)
			describe_atoms(lister, &in.packet);
		if (in.packet.has_address)
			add_field(lister, "0x%" PRIx64 "%s", in.packet.address,
				  in.packet.is_thumb ? " t32" : "");
		if (in.packet.has_context)
			describe_context(lister, &in.packet.context);
		describe_value(lister, &in.packet);
		show(lister, (struct listed_packet){ .position = in.position,
						     .bytes = in.bytes,
						     .size_bytes = in.size_bytes,
						     .type = type_names[in.packet.type] });
	}
}

static void finish(struct decoder *base)
{
	struct lister *lister = (struct lister *)base;

	show_leftover(lister, lister->stream.synchronised ? "cut_packet" : "no_sync",
		      stream_leftover_bytes(&lister->stream), base->position);
	lister->stream = (struct stream){ .config = lister->stream.config };
}

static void destroy(struct decoder *base)
{
	free(base);
}

struct sl_error *etm_lister_create(const struct trace_source *source, packet_visitor visit,
				   void *context, struct decoder **ret)
{
	struct lister *lister = malloc(sizeof(*lister));

	if (!lister)
		return error_no_memory();
	*lister = (struct lister){ .base = { .feed = feed, .finish = finish, .destroy = destroy },
				   .source = source,
				   .stream.config = etm_config_of(source),
				   .visit = visit,
				   .context = context };
	*ret = &lister->base;
	return NULL;
}
