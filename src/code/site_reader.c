#include "code/site_reader.h"

#define WORD_BYTES 4
#define A64_B 0x14000000U
#define A64_BL 0x94000000U
#define A64_BTI_C 0xd503245fU
/* No kernel has more code, so a table's offsets fit 32 bits. */
#define TEXT_MAX_BYTES ((uint64_t)1 << 30)
#define KEY_FLAGS 3
/* The site has its branch while the key is off. */
#define KEY_INVERTED 1

/* How many rows of the bitmap of functions their first words are fetched ahead. */
#define ROWS_AHEAD 16

/* NULL if the text has no word there. */
static const uint8_t *find_word(const struct site_reader *reader, uint64_t address)
{
	vec_for_each(extent, reader->text) {
		uint64_t at = address - reader->slide - extent->address;
		uint64_t size_bytes = extent->end - extent->start;

		if (at < size_bytes && size_bytes - at >= WORD_BYTES)
			return extent->bytes + at;
	}
	return NULL;
}

static bool read_word(const struct site_reader *reader, uint64_t address, uint32_t *ret)
{
	const uint8_t *bytes = find_word(reader, address);

	if (bytes)
		*ret = load_u32(bytes);
	return bytes;
}

void site_reader_fetch(const struct site_reader *reader, uint64_t address)
{
	__builtin_prefetch(find_word(reader, address));
}

static bool add(const struct site_reader *reader, enum site_kind kind, uint64_t address,
		uint64_t cause, const uint32_t *words, unsigned count)
{
	return sites_add(reader->code->file->sites, kind, address - reader->code->address, cause,
			 words, count);
}

bool site_reader_begin(const struct site_reader *reader)
{
	const struct code *code = reader->code;
	uint64_t size_bytes = 0;

	vec_for_each(extent, reader->text) {
		uint64_t end = extent->address + reader->slide + (extent->end - extent->start);

		if (end > code->address)
			size_bytes = MAX(size_bytes, end - code->address);
	}
	sites_destroy(code->file->sites);
	code->file->sites = sites_create(MIN(MIN(size_bytes, code->size_bytes), TEXT_MAX_BYTES));
	return code->file->sites;
}

/* Makes a direct branch go so far. False if it cannot reach. */
static bool aim(uint32_t *word, uint64_t distance_bytes)
{
	bool is_long = (*word & 0x7c000000) == A64_B,
	     tests_bit = (*word & 0x7e000000) == 0x36000000;
	unsigned bits = is_long ? 26 : tests_bit ? 14 : 19, shift = is_long ? 0 : 5;
	uint32_t field = ((1U << bits) - 1) << shift;

	*word = (*word & ~field) | ((uint32_t)(distance_bytes / WORD_BYTES << shift) & field);
	return distance_bytes + (2ULL << bits) < 4ULL << bits;
}

bool site_is_jump(uint32_t word, uint64_t address, uint64_t target)
{
	uint32_t branch = A64_B;

	return aim(&branch, target - address) && (word == A64_NOP || word == branch);
}

/* The word @at so many bytes into a replacement, as it will be once copied to @address. */
static bool replace(const struct site_reader *reader, uint64_t address, uint64_t replacement,
		    unsigned length, unsigned at, uint32_t *ret)
{
	struct insn insn;
	uint64_t target;

	/* An ADRP steers nothing, and is left as the file has it. */
	if (!read_word(reader, replacement + at, ret) || (*ret & 0x9f000000) == 0x90000000)
		return false;
	insn = site_classify(*ret, 0);
	target = replacement + at + (uint64_t)(int64_t)insn.displacement;
	return insn.kind != INSN_DIRECT || target - replacement <= length ||
	       aim(ret, target - (address + at));
}

bool site_reader_alternative(const struct site_reader *reader, const uint8_t *entry,
			     uint64_t address, uint64_t replacement)
{
	/* A function writes the new words. All that those do to a waypoint is to take it away. */
	bool is_callback = !entry[ALTERNATIVE_NEW_LENGTH];
	uint64_t cause = hash_pair(load_u16(entry + ALTERNATIVE_CAPABILITY) + 1U,
				   is_callback ? replacement : 0);
	unsigned length = entry[ALTERNATIVE_LENGTH];

	for (unsigned at = 0; at + WORD_BYTES <= length; at += WORD_BYTES) {
		uint32_t words[2] = { 0, A64_NOP };

		if (!read_word(reader, address + at, &words[0]) ||
		    (is_callback ? site_classify(words[0], 0).kind == INSN_PLAIN :
				   !replace(reader, address, replacement, length, at, &words[1])))
			continue;
		if (words[0] != words[1] &&
		    !add(reader, SITE_ALTERNATIVE, address + at, cause, words, 2))
			return false;
	}
	return true;
}

bool site_reader_jump(const struct site_reader *reader, uint64_t address, uint64_t target,
		      uint64_t key)
{
	uint32_t words[2] = { A64_NOP, A64_NOP }, *branch = &words[!(key & KEY_INVERTED)], word;

	if (!read_word(reader, address, &word) || !site_is_jump(word, address, target))
		return true;
	*branch = A64_B;
	aim(branch, target - address);
	return add(reader, SITE_KEY, address, key | KEY_FLAGS, words, 2);
}

bool site_reader_ftrace_hook(const struct site_reader *reader, uint64_t address, bool calls,
			     const uint64_t *targets, unsigned count)
{
	uint32_t words[SITE_MAX_VERSIONS];
	unsigned versions = 1;

	if (!read_word(reader, address, &words[0]))
		return true;
	for (unsigned i = 0; i < count && versions < SITE_MAX_VERSIONS; i++) {
		words[versions] = calls ? A64_BL : A64_B;
		versions += targets[i] && aim(&words[versions], targets[i] - address);
	}
	return versions == 1 || add(reader, SITE_FTRACE, address, 0, words, versions);
}

/* The compiler leaves two NOPs for ftrace, after any landing pad. The second becomes the call. */
static bool read_entry(const struct site_reader *reader, uint64_t address)
{
	struct site_table *table = reader->code->file->sites;
	uint32_t first, second;

	if (read_word(reader, address, &first) && first == A64_BTI_C)
		address += WORD_BYTES;
	if (!read_word(reader, address, &first) ||
	    !read_word(reader, address + WORD_BYTES, &second) || first != A64_NOP ||
	    second != A64_NOP || sites_find(table, address + WORD_BYTES - reader->code->address))
		return true;
	return site_reader_ftrace_hook(reader, address + WORD_BYTES, true, reader->ftrace_entries,
				       FTRACE_ENTRIES);
}

bool site_reader_function(const struct site_reader *reader, uint64_t address)
{
	struct site_table *table = reader->code->file->sites;
	uint64_t offset = address - reader->code->address;

	if (offset >= table->size_bytes || sites_have_bit(table, table->function_starts, offset))
		return true;
	sites_note_function(table, offset);
	return read_entry(reader, address);
}

/* The address of the first function in a row of their bitmap, of which @left remains. */
static uint64_t first_in_row(const struct site_reader *reader, uint64_t row, uint64_t left)
{
	return reader->code->address + (row * 64 + __builtin_ctzll(left)) * WORD_BYTES;
}

/* A symbol table is in no order, and reading megabytes of text in that order takes far longer. */
bool site_reader_functions(const struct site_reader *reader, const uint64_t *addresses,
			   size_t count)
{
	struct site_table *table = reader->code->file->sites;
	uint64_t rows = (table->size_bytes + 64 * WORD_BYTES - 1) / (64 * WORD_BYTES);

	for (size_t i = 0; i < count; i++)
		sites_note_function(table, addresses[i] - reader->code->address);
	for (uint64_t row = 0, ahead = ROWS_AHEAD; row < rows; row++, ahead++) {
		for (uint64_t left = ahead < rows ? table->function_starts[ahead] : 0; left;
		     left &= left - 1)
			site_reader_fetch(reader, first_in_row(reader, ahead, left));
		for (uint64_t left = table->function_starts[row]; left; left &= left - 1) {
			if (!read_entry(reader, first_in_row(reader, row, left)))
				return false;
		}
	}
	return true;
}
