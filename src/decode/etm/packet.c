#include "decode/etm/packet.h"

#include "decode/etm/fields.h"

#define EXCEPTION_RESET 0x00
#define EXCEPTION_TRANSACTION_FAILURE 0x18

struct parser {
	const struct etm_config *config;
	struct packet_history history;
	struct reader in;
	struct packet *packet;
};

#define ATOMS(count, bits) ((uint32_t)(bits) << 8 | (count))
/* Format 6: @run taken branches, and one more atom. */
#define RUN(run, last) ATOMS((run) + 1, (1U << ((run) + (last))) - 1)
#define RUNS_7(run, last)                                                           \
	RUN(run, last), RUN(run + 1, last), RUN(run + 2, last), RUN(run + 3, last), \
		RUN(run + 4, last), RUN(run + 5, last), RUN(run + 6, last)
#define RUNS(last) RUNS_7(3, last), RUNS_7(10, last), RUNS_7(17, last)

/* clang-format off */
const uint32_t atom_table[0x100 - FIRST_ATOM_HEADER] = {
	/* 0xc0 */ RUNS(1),
	/* 0xd5 */ ATOMS(5, 0x00), ATOMS(5, 0x0a), ATOMS(5, 0x15),
	/* 0xd8 */ ATOMS(2, 0), ATOMS(2, 1), ATOMS(2, 2), ATOMS(2, 3),
	/* 0xdc */ ATOMS(4, 0xe), ATOMS(4, 0x0), ATOMS(4, 0xa), ATOMS(4, 0x5),
	/* 0xe0 */ RUNS(0),
	/* 0xf5 */ ATOMS(5, 0x1e), ATOMS(1, 0), ATOMS(1, 1),
	/* 0xf8 */ ATOMS(3, 0), ATOMS(3, 1), ATOMS(3, 2), ATOMS(3, 3),
	/* 0xfc */ ATOMS(3, 4), ATOMS(3, 5), ATOMS(3, 6), ATOMS(3, 7),
};
/* clang-format on */

static void set_address(struct parser *parser, uint64_t address, bool is_thumb)
{
	struct packet_history *history = &parser->history;

	history->addresses[2] = history->addresses[1];
	history->addresses[1] = history->addresses[0];
	history->addresses[0] = address;
	history->thumb_bits = (history->thumb_bits << 1 | is_thumb) & 7;
	parser->packet->has_address = true;
	parser->packet->address = address;
	parser->packet->is_thumb = is_thumb;
}

/* Replaces the low @bits of the last address. */
static void update_address(struct parser *parser, uint64_t low, unsigned bits, bool is_thumb)
{
	uint64_t kept = bits < 64 ? parser->history.addresses[0] >> bits << bits : 0;

	set_address(parser, kept | low, is_thumb);
}

static void parse_matched_address(struct parser *parser, unsigned index)
{
	set_address(parser, parser->history.addresses[index],
		    parser->history.thumb_bits >> index & 1);
}

static void parse_short_address(struct parser *parser, bool is_thumb)
{
	unsigned bits = is_thumb ? 8 : 9;
	uint8_t first = read_u8(&parser->in);
	uint64_t low = (uint64_t)(first & 0x7f) << (bits - 7);

	if (first & 0x80) {
		low |= (uint64_t)read_u8(&parser->in) << bits;
		bits += 8;
	}
	update_address(parser, low, bits, is_thumb);
}

static void parse_long_address(struct parser *parser, unsigned size_bytes, bool is_thumb)
{
	uint64_t raw = read_uint(&parser->in, size_bytes), low;

	if (is_thumb)
		low = (raw & ~0xffULL) | (raw & 0x7f) << 1;
	else
		low = (raw & ~0xffffULL) | (raw & 0x7f00) << 1 | (raw & 0x7f) << 2;
	update_address(parser, low, parser->history.is_32_bit ? 64 : size_bytes * 8, is_thumb);
}

static void parse_context(struct parser *parser)
{
	static const uint8_t states[2][2] = { { SECURITY_SECURE, SECURITY_NON_SECURE },
					      { SECURITY_ROOT, SECURITY_REALM } };
	const struct etm_config *config = parser->config;
	uint8_t info = read_u8(&parser->in);
	struct context *context = &parser->packet->context;

	*context = (struct context){
		.traced = true,
		.has_level = true,
		.exception_level = info & 3,
		.is_64_bit = info & 0x10,
		.security = states[info >> 3 & 1][info >> 5 & 1],
		.has_vmid = (info & 0x40) && config->vmid_bytes,
		.has_context_id = (info & 0x80) && config->context_id_bytes,
	};
	if (context->has_vmid)
		context->vmid = (uint32_t)read_uint(&parser->in, config->vmid_bytes);
	if (context->has_context_id)
		context->context_id = (uint32_t)read_uint(&parser->in, config->context_id_bytes);
	parser->history.is_32_bit = !context->is_64_bit;
	parser->packet->has_context = true;
}

static uint32_t parse_count(struct parser *parser)
{
	return (uint32_t)read_varint(&parser->in, COUNT_MAX_BYTES);
}

static enum packet_type parse_extension(struct parser *parser)
{
	struct reader ahead = parser->in;
	unsigned zeros = 1;
	uint8_t byte;

	while (!(byte = read_u8(&ahead)) && !ahead.overrun && zeros < ASYNC_ZEROS)
		zeros++;
	if (ahead.overrun || (zeros == 1 && (byte == 0x03 || byte == 0x05)) ||
	    (zeros == ASYNC_ZEROS && byte == ASYNC_END)) {
		parser->in = ahead;
		if (zeros == ASYNC_ZEROS)
			return PACKET_ASYNC;
		return byte == 0x03 ? PACKET_DISCARD : PACKET_OVERFLOW;
	}
	/* Only the header is used up: the zeros may end in a real A-sync. */
	return PACKET_BAD;
}

static enum packet_type parse_trace_info(struct parser *parser)
{
	struct packet *packet = parser->packet;
	uint32_t present = parse_count(parser), sections[5] = { 0 };

	for (unsigned i = 0; i < ARRAY_SIZE(sections); i++) {
		if (present >> i & 1)
			sections[i] = parse_count(parser);
	}
	packet->in_transaction = sections[0] & 0x40;
	packet->elements = sections[2];
	packet->threshold = sections[3];
	parser->history = (struct packet_history){ .is_32_bit = parser->history.is_32_bit,
						   .cycle_threshold = packet->threshold };
	return PACKET_TRACE_INFO;
}

static enum packet_type parse_timestamp(struct parser *parser, uint8_t header)
{
	struct reader ahead = parser->in;

	parser->packet->is_slight = !(read_u8(&ahead) & 0x80);
	parser->history.timestamp = read_timestamp(&parser->in, header, parser->history.timestamp);
	parser->packet->value = parser->history.timestamp;
	return PACKET_TIMESTAMP;
}

static enum packet_type parse_exception(struct parser *parser)
{
	struct packet *packet = parser->packet;
	uint8_t info = read_u8(&parser->in);

	packet->value = bit_field(info, 5, 1);
	if (parser->config->is_ete &&
	    (packet->value == EXCEPTION_RESET || packet->value == EXCEPTION_TRANSACTION_FAILURE)) {
		/* One more byte stands for the unknown address, which enters the history as 0. */
		read_u8(&parser->in);
		set_address(parser, 0, false);
		packet->has_address = false;
		if (packet->value == EXCEPTION_RESET)
			return PACKET_EXCEPTION;
		packet->value = TRANSACTION_FAIL;
		return PACKET_TRANSACTION;
	}
	if (info & 0x80)
		packet->value |= (uint64_t)bit_field(read_u8(&parser->in), 4, 0) << 5;
	packet->needs_address = true;
	packet->address_is_target = (info & 0x41) == 0x40;
	return PACKET_EXCEPTION;
}

static enum packet_type parse_cycles(struct parser *parser, uint8_t header)
{
	struct packet *packet = parser->packet;

	packet->elements = read_cycle_commits(&parser->in, header, parser->config);
	packet->threshold = parser->history.cycle_threshold;
	packet->value = read_cycles(&parser->in, header, packet->threshold);
	return PACKET_CYCLES;
}

static enum packet_type parse_cancel(struct parser *parser, uint8_t header)
{
	struct cancel cancel = read_cancel(&parser->in, header);
	struct packet *packet = parser->packet;

	packet->mispredicts = cancel.mispredicts;
	packet->elements = cancel.elements;
	packet->atoms = cancel.atoms;
	packet->atom_count = cancel.atom_count;
	return PACKET_CANCEL;
}

static enum packet_type parse_q(struct parser *parser, unsigned form)
{
	if (form <= 2)
		parse_matched_address(parser, form);
	else if (form == 0x5 || form == 0x6)
		parse_short_address(parser, form == 0x6);
	else if (form == 0xa || form == 0xb)
		parse_long_address(parser, 4, form == 0xb);
	else if (form != 0xc && form != 0xf)
		return PACKET_BAD;
	if (form != 0xf)
		parser->packet->value = parse_count(parser);
	parser->packet->needs_address = !parser->packet->has_address;
	return PACKET_Q;
}

static enum packet_type parse_source_address(struct parser *parser, unsigned form)
{
	if (form == 3)
		return PACKET_BAD;
	if (form < 3)
		parse_matched_address(parser, form);
	else if (form < 6)
		parse_short_address(parser, form & 1);
	else
		parse_long_address(parser, form < 8 ? 4 : 8, form & 1);
	return PACKET_SOURCE_ADDRESS;
}

static enum packet_type parse_address(struct parser *parser, uint8_t header)
{
	unsigned form = header & 7;

	switch (header) {
	case 0x90 ... 0x92:
		parse_matched_address(parser, form);
		return PACKET_ADDRESS;
	case 0x95 ... 0x96:
		parse_short_address(parser, form == 6);
		return PACKET_ADDRESS;
	case 0x82 ... 0x83:
	case 0x85 ... 0x86:
	case 0x9a ... 0x9b:
	case 0x9d ... 0x9e:
		parse_long_address(parser, form < 4 ? 4 : 8, form == 3 || form == 6);
		if (header < 0x90)
			parse_context(parser);
		return PACKET_ADDRESS;
	default:
		return PACKET_BAD;
	}
}

static enum packet_type only_if(bool allowed, enum packet_type type)
{
	return allowed ? type : PACKET_BAD;
}

static enum packet_type parse_body(struct parser *parser, uint8_t header)
{
	const struct etm_config *config = parser->config;
	struct packet *packet = parser->packet;

	switch (header) {
	case 0x00:
		return parse_extension(parser);
	case 0x01:
		return parse_trace_info(parser);
	case 0x02 ... 0x03:
		return parse_timestamp(parser, header);
	case 0x04:
		return PACKET_TRACE_ON;
	case 0x05:
		return only_if(config->is_m_profile && !config->is_v7_m, PACKET_FUNCTION_RETURN);
	case 0x06:
		return parse_exception(parser);
	case 0x07:
		return only_if(!config->is_ete, PACKET_EXCEPTION_RETURN);
	case 0x09:
		if (config->version < 0x53)
			return PACKET_BAD;
		read_u8(&parser->in);
		packet->value = read_u64(&parser->in);
		return PACKET_INSTRUMENTATION;
	case 0x0a ... 0x0b:
		packet->value = header == 0x0a ? TRANSACTION_START : TRANSACTION_COMMIT;
		return only_if(config->is_ete, PACKET_TRANSACTION);
	case 0x0c ... 0x1f:
		return parse_cycles(parser, header);
	case 0x2d:
		packet->elements = parse_count(parser);
		return PACKET_COMMIT;
	case 0x2e ... 0x3f:
		return parse_cancel(parser, header);
	case 0x70:
		return only_if(config->version >= 0x43, PACKET_IGNORE);
	case 0x71 ... 0x7f:
		packet->value = header & 0xf;
		return PACKET_EVENT;
	case 0x80 ... 0x81:
		if (header & 1)
			parse_context(parser);
		return PACKET_CONTEXT;
	case 0x88:
		return only_if(config->version >= 0x46, PACKET_TIMESTAMP_MARKER);
	case 0xa0 ... 0xaf:
		return config->has_q ? parse_q(parser, header & 0xf) : PACKET_BAD;
	case 0xb0 ... 0xb9:
		return config->is_ete ? parse_source_address(parser, header & 0xf) : PACKET_BAD;
	case FIRST_ATOM_HEADER ... 0xff:
		packet->atom_count = (uint8_t)packet_atoms(header, &packet->atoms);
		return PACKET_ATOMS;
	default:
		return parse_address(parser, header);
	}
}

size_t packet_parse(const struct etm_config *config, struct packet_history *history,
		    const uint8_t *bytes, size_t size_bytes, struct packet *ret)
{
	struct parser parser = { config, *history, reader_of(bytes, size_bytes), ret };

	*ret = (struct packet){ 0 };
	ret->type = parse_body(&parser, read_u8(&parser.in));
	if (parser.in.overrun)
		return 0;
	*history = parser.history;
	return size_bytes - parser.in.left;
}
