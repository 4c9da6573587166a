#include "emulate/etm_encoder.h"

enum header {
	HEADER_TRACE_INFO = 0x01,
	HEADER_TIMESTAMP = 0x02,
	HEADER_TIMESTAMP_CYCLES = 0x03,
	HEADER_TRACE_ON = 0x04,
	HEADER_EXCEPTION = 0x06,
	HEADER_EXCEPTION_RETURN = 0x07,
	HEADER_CYCLES_2 = 0x0d,
	HEADER_CYCLES_1 = 0x0e,
	HEADER_CYCLES_3 = 0x10,
	HEADER_COMMIT = 0x2d,
	HEADER_CANCEL_1 = 0x2e,
	HEADER_MISPREDICT = 0x30,
	HEADER_CANCEL_2 = 0x34,
	HEADER_CANCEL_3 = 0x38,
	HEADER_CONTEXT = 0x81,
	HEADER_ADDRESS_CONTEXT_64 = 0x85,
	HEADER_TIMESTAMP_MARKER = 0x88,
	HEADER_ADDRESS_MATCH = 0x90,
	HEADER_ADDRESS_SHORT = 0x95,
	HEADER_ADDRESS_32 = 0x9a,
	HEADER_ADDRESS_64 = 0x9d,
};

/*
 * Waiting atoms. Below RUN, up to four of them: the oldest in bit 0, E as 1,
 * under a leading 1. From RUN on, that many more than RUN, all E.
 */
#define NO_ATOMS 1
#define RUN 32
#define RUN_MAX 24
#define CYCLES_MAX ((1U << 20) - 1)

/* The one packet that holds @count atoms, or 0. */
static uint8_t atom_packet(unsigned bits, unsigned count)
{
	static const struct {
		uint8_t count, bits, packet;
	} patterns[] = {
		{ 4, 0x0e, 0xdc }, { 4, 0x00, 0xdd }, { 4, 0x0a, 0xde }, { 4, 0x05, 0xdf },
		{ 5, 0x1e, 0xf5 }, { 5, 0x00, 0xd5 }, { 5, 0x0a, 0xd6 }, { 5, 0x15, 0xd7 },
	};
	static const uint8_t short_formats[] = { 0, 0xf6, 0xd8, 0xf8 };

	if (count < ARRAY_SIZE(short_formats))
		return short_formats[count] | bits;
	unsigned all_but_last = (1U << (count - 1)) - 1;

	if ((bits & all_but_last) == all_but_last)
		return (bits > all_but_last ? 0xc0 : 0xe0) | (count - 4);
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (patterns[i].count == count && patterns[i].bits == bits)
			return patterns[i].packet;
	}
	return 0;
}

static unsigned waiting_count(unsigned atoms)
{
	return atoms >= RUN ? atoms - RUN : 31U - __builtin_clz(atoms);
}

static unsigned waiting_bits(unsigned atoms)
{
	return (atoms >= RUN ? ~0U : atoms) & ((1U << waiting_count(atoms)) - 1);
}

/* As silicon does: atoms wait while a longer packet could still hold them all. */
static void plan_atom(struct etm_encoder *encoder, unsigned atoms, unsigned taken)
{
	unsigned count = waiting_count(atoms) + 1;
	unsigned bits = waiting_bits(atoms) | taken << (count - 1);
	uint8_t packet = atom_packet(bits, count), next = NO_ATOMS;

	if (!packet) {
		packet = atom_packet(waiting_bits(atoms), count - 1);
		next = 2 | taken;
	} else if (count >= 4 && count < RUN_MAX && bits == (1U << count) - 1) {
		packet = 0;
		next = RUN + count;
	} else if (count < 4 || (count == 4 && bits != 0x7)) {
		packet = 0;
		next = 1U << count | bits;
	}
	encoder->after[atoms][taken].packet = packet;
	encoder->after[atoms][taken].atoms = next;
}

void etm_encoder_init(struct etm_encoder *encoder, const struct etm_features *features)
{
	*encoder = (struct etm_encoder){ .features = *features, .atoms = NO_ATOMS };
	for (unsigned atoms = NO_ATOMS; atoms < ETM_ATOM_STATES; atoms++) {
		plan_atom(encoder, atoms, 0);
		plan_atom(encoder, atoms, 1);
	}
}

static void put_byte(struct etm_encoder *encoder, uint8_t byte)
{
	encoder->bytes[encoder->size_bytes++] = byte;
}

static void put_uint(struct etm_encoder *encoder, uint64_t value, unsigned size_bytes)
{
	memcpy(encoder->bytes + encoder->size_bytes, &value, sizeof(value));
	encoder->size_bytes += size_bytes;
}

static void put_varint(struct etm_encoder *encoder, uint32_t value)
{
	for (; value > 0x7f; value >>= 7)
		put_byte(encoder, value | 0x80);
	put_byte(encoder, value);
}

static void flush_atoms(struct etm_encoder *encoder)
{
	unsigned atoms = encoder->atoms;

	if (atoms != NO_ATOMS)
		put_byte(encoder, atom_packet(waiting_bits(atoms), waiting_count(atoms)));
	encoder->atoms = NO_ATOMS;
}

static void begin_packet(struct etm_encoder *encoder, uint8_t header)
{
	flush_atoms(encoder);
	put_byte(encoder, header);
}

size_t etm_encoder_take(struct etm_encoder *encoder)
{
	flush_atoms(encoder);
	size_t size_bytes = encoder->size_bytes;

	encoder->size_bytes = 0;
	return size_bytes;
}

void etm_encode_sync(struct etm_encoder *encoder)
{
	uint32_t threshold = encoder->features.cycle_threshold;

	/* libopencsd empties its return stack at once, though waiting elements may need it. */
	if (encoder->features.return_stack)
		etm_encode_commit(encoder, encoder->uncommitted);
	flush_atoms(encoder);
	put_uint(encoder, 0, 8);
	put_uint(encoder, 0x80000000, 4);
	put_byte(encoder, HEADER_TRACE_INFO);
	/* Which sections follow: INFO, whose bit 0 says that cycles are counted; SPEC; CYCT. */
	put_byte(encoder, 0x01 | (encoder->uncommitted ? 0x04 : 0) | (threshold ? 0x08 : 0));
	put_byte(encoder, threshold != 0);
	if (encoder->uncommitted)
		put_varint(encoder, encoder->uncommitted);
	if (threshold)
		put_varint(encoder, threshold);
	encoder->address_count = 0;
	encoder->return_count = 0;
	encoder->timestamp = 0;
}

static void remember_address(struct etm_encoder *encoder, uint64_t address)
{
	encoder->addresses[2] = encoder->addresses[1];
	encoder->addresses[1] = encoder->addresses[0];
	encoder->addresses[0] = address;
	encoder->address_count += encoder->address_count < ARRAY_SIZE(encoder->addresses);
}

static void put_long_address(struct etm_encoder *encoder, uint64_t address, unsigned size_bytes)
{
	put_uint(encoder,
		 (address & ~0xffffULL) | bit_field(address, 15, 9) << 8 | bit_field(address, 8, 2),
		 size_bytes);
}

void etm_encode_address(struct etm_encoder *encoder, uint64_t address)
{
	uint64_t changed = encoder->address_count ? address ^ encoder->addresses[0] : UINT64_MAX;
	unsigned match = 0;

	while (match < encoder->address_count && encoder->addresses[match] != address)
		match++;
	if (match < encoder->address_count) {
		begin_packet(encoder, HEADER_ADDRESS_MATCH + match);
	} else if (changed >> 17) {
		begin_packet(encoder, changed >> 32 ? HEADER_ADDRESS_64 : HEADER_ADDRESS_32);
		put_long_address(encoder, address, changed >> 32 ? 8 : 4);
	} else {
		begin_packet(encoder, HEADER_ADDRESS_SHORT);
		put_byte(encoder, bit_field(address, 8, 2) | (changed >> 9 ? 0x80 : 0));
		if (changed >> 9)
			put_byte(encoder, bit_field(address, 16, 9));
	}
	remember_address(encoder, address);
}

static void put_context(struct etm_encoder *encoder, struct etm_context context)
{
	enum {
		AARCH64 = 0x10,
		NON_SECURE = 0x20,
		HAS_ID = 0x80
	};
	bool has_id = encoder->features.context_ids;

	put_byte(encoder, context.exception_level | AARCH64 | NON_SECURE | (has_id ? HAS_ID : 0));
	if (has_id)
		put_uint(encoder, context.id, 4);
}

void etm_encode_position(struct etm_encoder *encoder, uint64_t address, struct etm_context context)
{
	begin_packet(encoder, HEADER_ADDRESS_CONTEXT_64);
	put_long_address(encoder, address, 8);
	put_context(encoder, context);
	remember_address(encoder, address);
}

void etm_encode_trace_on(struct etm_encoder *encoder, uint64_t address, struct etm_context context)
{
	begin_packet(encoder, HEADER_TRACE_ON);
	etm_encode_position(encoder, address, context);
	encoder->return_count = 0;
}

void etm_encode_context(struct etm_encoder *encoder, struct etm_context context)
{
	begin_packet(encoder, HEADER_CONTEXT);
	put_context(encoder, context);
}

void etm_encode_target(struct etm_encoder *encoder, uint64_t address, bool links)
{
	if (!links && encoder->return_count &&
	    encoder->returns[encoder->return_top % ETM_RETURN_STACK_DEPTH] == address) {
		encoder->return_top--;
		encoder->return_count--;
	} else {
		etm_encode_address(encoder, address);
	}
}

void etm_encode_exception(struct etm_encoder *encoder, enum etm_exception_type type,
			  uint64_t return_address)
{
	begin_packet(encoder, HEADER_EXCEPTION);
	/* Bit 0: the address that follows is the preferred return address. */
	put_byte(encoder, type << 1 | 1);
	etm_encode_address(encoder, return_address);
	encoder->uncommitted += encoder->features.max_speculation != 0;
}

void etm_encode_exception_return(struct etm_encoder *encoder)
{
	begin_packet(encoder, HEADER_EXCEPTION_RETURN);
}

static void put_timestamp(struct etm_encoder *encoder, uint64_t timestamp)
{
	/* Only the low bits that changed; the first after a sync is given in full. */
	uint64_t changed = encoder->timestamp ? timestamp ^ encoder->timestamp : UINT64_MAX;

	encoder->timestamp = timestamp;
	for (unsigned i = 0; i < 8; i++, timestamp >>= 7) {
		changed >>= 7;
		put_byte(encoder, (timestamp & 0x7f) | (changed ? 0x80 : 0));
		if (!changed)
			return;
	}
	put_byte(encoder, timestamp);
}

void etm_encode_timestamp(struct etm_encoder *encoder, uint64_t timestamp, uint64_t cycles)
{
	bool has_cycles = encoder->features.timestamp_pace && encoder->features.cycle_threshold;

	if (etm_has_timestamp_markers(&encoder->features))
		begin_packet(encoder, HEADER_TIMESTAMP_MARKER);
	begin_packet(encoder, has_cycles ? HEADER_TIMESTAMP_CYCLES : HEADER_TIMESTAMP);
	put_timestamp(encoder, timestamp);
	if (has_cycles)
		put_varint(encoder, MIN(cycles, CYCLES_MAX));
}

void etm_encode_commit(struct etm_encoder *encoder, uint32_t count)
{
	if (!count)
		return;
	begin_packet(encoder, HEADER_COMMIT);
	put_varint(encoder, count);
	encoder->uncommitted -= count;
}

void etm_encode_cancel(struct etm_encoder *encoder, uint32_t count, bool mispredicts)
{
	if (!mispredicts || count > 5) {
		begin_packet(encoder, HEADER_CANCEL_1 | mispredicts);
		put_varint(encoder, count);
	} else if (count >= 2) {
		begin_packet(encoder, HEADER_CANCEL_3 | (count - 2) << 1);
	} else {
		begin_packet(encoder, count ? HEADER_CANCEL_2 : HEADER_MISPREDICT);
	}
	encoder->uncommitted -= count;
}

/* The packets carry no commits (TRCIDR0.COMMOPT is 1), which libopencsd 1.3.3 would ignore. */
uint64_t etm_encode_cycles(struct etm_encoder *encoder, uint64_t cycles)
{
	uint32_t counted = MIN(cycles, CYCLES_MAX);
	uint32_t excess = counted - encoder->features.cycle_threshold;

	if (excess < 4) {
		begin_packet(encoder, HEADER_CYCLES_3 | excess);
	} else if (excess < 16) {
		begin_packet(encoder, HEADER_CYCLES_2);
		put_byte(encoder, 0xf0 | excess);
	} else {
		begin_packet(encoder, HEADER_CYCLES_1);
		put_varint(encoder, excess);
	}
	return cycles - counted;
}
