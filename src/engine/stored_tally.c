#include "engine/stored_tally.h"

#include <assert.h>

#include "code/load.h"
#include "engine/gaps.h"

/* A profile has no addresses, so the kernel's code is put here; and no code is larger. */
#define KERNEL_ADDRESS 0xffff800000000000ULL
#define MAX_CODE_BYTES ((uint64_t)1 << 40)
#define MAX_BLOCK_BYTES ((uint64_t)1 << 21)

_Static_assert(ISA_T32 == 2 && INSN_DIRECT == 1 && INSN_INDIRECT == 2 && INSN_UNDEFINED == 4 &&
		       INSN_CONDITIONAL == 1 && INSN_CALL == 2 && INSN_RETURN == 4,
	       "a block's shape is stored in profiles");

/*
 * From bit 0: the instruction set (2 bits); of the last instruction, its kind (3), whether it
 * has two bytes (1), its flags (5), and its displacement, with the sign as the lowest bit.
 */
uint64_t stored_block_shape(const struct block *block)
{
	const struct insn *last = &block->last;
	uint32_t distance = last->kind == INSN_DIRECT ? (uint32_t)last->displacement : 0;

	distance = distance << 1 ^ -(distance >> 31);
	return block->isa | last->kind << 2 | (last->size_bytes == 2) << 5 |
	       (last->flags & 0x1f) << 6 | (uint64_t)distance << 11;
}

static void set_shape(struct block *block, uint64_t shape)
{
	uint32_t distance = (uint32_t)(shape >> 11);

	block->isa = (uint8_t)bit_field(shape, 1, 0);
	block->last = (struct insn){ .kind = (uint8_t)bit_field(shape, 4, 2),
				     .size_bytes = bit_field(shape, 5, 5) ? 2 : 4,
				     .flags = (uint8_t)bit_field(shape, 10, 6),
				     .displacement = (int32_t)(distance >> 1 ^ -(distance & 1)) };
}

struct loader {
	struct recording *recording;
	struct code_store *store;
	struct tally *tally;
	/* Beside the profile's binaries; NULL for the whole. */
	VEC(struct code *) codes;
};

static bool load_code_of(struct loader *loader, const struct profile_binary *binary)
{
	static const enum map_kind kinds[] = { [PROFILE_FILE] = MAP_KIND_FILE,
					       [PROFILE_VDSO] = MAP_KIND_VDSO,
					       [PROFILE_KERNEL] = MAP_KIND_KERNEL,
					       [PROFILE_MODULE] = MAP_KIND_MODULE,
					       [PROFILE_GENERATED] = MAP_KIND_ANONYMOUS };
	struct code_file file = { .store = loader->store,
				  .build_id = binary->build_id,
				  .map_offset = binary->map_offset };
	struct code wanted = { .name = names_intern(&loader->recording->names, binary->name,
						    SIZE_MAX),
			       .file = &file,
			       .address = KERNEL_ADDRESS,
			       .size_bytes = MAX_CODE_BYTES,
			       .pid = ID_UNKNOWN,
			       .kind = kinds[binary->kind] };
	struct code *code;

	if (binary->kind == PROFILE_WHOLE)
		return vec_push(&loader->codes, NULL);
	if (binary->kind == PROFILE_KERNEL)
		file.map_offset += KERNEL_ADDRESS;
	code = wanted.name ? code_store_add(loader->store, &wanted) : NULL;
	return code && vec_push(&loader->codes, code);
}

/* A binary that is at hand knows better than the profile, and also what never ran. */
static bool load_symbol(struct loader *loader, struct code *code, const struct profile_entry *entry)
{
	struct map_event symbol = { .start = code->address + entry->keys[0],
				    .size_bytes = MIN(entry->keys[1], MAX_CODE_BYTES) };
	const struct map_event *kept;

	if (entry->keys[0] >= MAX_CODE_BYTES ||
	    (code->kind != MAP_KIND_MODULE && !code_load(code)->gap && code->file->linked.count))
		return true;
	symbol.name = names_intern(&loader->recording->names, entry->text, SIZE_MAX);
	kept = arena_copy(&loader->recording->arena, &symbol, sizeof(symbol));
	if (!symbol.name || !kept)
		return false;
	return symbol.size_bytes ? vec_push(&code->file->symbols, kept) :
				   vec_push(&code->file->distinct_names, kept);
}

static bool load_gap(struct loader *loader, struct code *code, const struct profile_entry *entry)
{
	struct ledger_gap gap = { .reason = GAP_UNSUPPORTED,
				  .code = code,
				  .count = entry->values[0],
				  .size_bytes = entry->values[1],
				  .branches = entry->values[2],
				  .instructions = entry->values[3] };

	for (unsigned reason = GAP_NONE + 1; reason < GAP_REASON_COUNT; reason++)
		if (!strcmp(entry->text, gap_reason_name(reason)))
			gap.reason = reason;
	return ledger_add_gap(&loader->tally->ledger, &gap);
}

static bool load_block(struct tally *tally, struct code *code, const struct profile_entry *entry)
{
	struct tally_row row = { .block = { code, entry->keys[0], (uint32_t)entry->keys[1],
					    (uint32_t)entry->keys[2] },
				 .cpu = ID_UNKNOWN,
				 .count = entry->values[0],
				 .taken = entry->values[1],
				 .cycles = entry->values[2],
				 .untimed = entry->values[3] };

	set_shape(&row.block, entry->keys[3]);
	tally->ledger.instructions += row.count * row.block.instructions;
	tally->ledger.branches += row.count;
	return vec_push(&tally->rows, row);
}

static bool load_entry(struct loader *loader, const struct profile_entry *entry)
{
	struct tally *tally = loader->tally;
	struct code *code;

	assert(entry->binary < loader->codes.count);
	code = loader->codes.items[entry->binary];
	switch (entry->type) {
	case ENTRY_TOTALS:
		tally->ledger.trace_bytes = entry->values[0];
		tally->ledger.exceptions = entry->values[1];
		tally->ledger.cycles = entry->values[2];
		tally->ledger.unattributed_cycles = entry->values[3];
		return true;
	case ENTRY_GAP:
		return load_gap(loader, code, entry);
	case ENTRY_SYMBOL:
		return load_symbol(loader, code, entry);
	case ENTRY_BLOCK:
		return load_block(tally, code, entry);
	default:
		return vec_push(
			&tally->jumps,
			(struct tally_jump){ { entry->keys[0] ? code : NULL, entry->keys[0] - 1 },
					     { entry->keys[1] ? code : NULL, entry->keys[1] - 1 },
					     .cpu = ID_UNKNOWN,
					     .count = entry->values[0] });
	}
}

static bool is_valid(const struct profile_entry *entry)
{
	const uint64_t *keys = entry->keys;

	return entry->type != ENTRY_BLOCK ||
	       (keys[0] < MAX_CODE_BYTES && keys[1] < MAX_BLOCK_BYTES && keys[2] &&
		keys[2] <= keys[1] / 2 && bit_field(keys[3], 1, 0) <= ISA_T32 &&
		MAX(entry->values[1], entry->values[3]) <= entry->values[0]);
}

/* Every sum in a result is at most one of these, so that none can wrap. */
static bool has_countable_totals(const struct profile_file *profile)
{
	unsigned __int128 instructions = 0, cycles = 0, jumps = 0, lost = 0;

	vec_for_each(entry, &profile->entries) {
		const uint64_t *values = entry->values;

		if (entry->type == ENTRY_BLOCK) {
			instructions += (unsigned __int128)values[0] * (uint32_t)entry->keys[2];
			cycles += values[2];
		} else if (entry->type == ENTRY_JUMP) {
			jumps += values[0];
		} else if (entry->type == ENTRY_GAP) {
			lost += MAX(MAX(values[0], values[1]), MAX(values[2], values[3]));
		}
	}
	return (instructions | cycles | jumps) <= INT64_MAX && lost <= UINT64_MAX;
}

struct sl_error *stored_tally_load(struct recording *recording, struct code_store *store,
				   struct tally *ret)
{
	struct loader loader = { .recording = recording, .store = store, .tally = ret };
	struct profile_file profile = { 0 };
	struct sl_error *error =
		profile_file_read(&profile, recording->path, recording->files.items[0]);

	if (!error && !has_countable_totals(&profile))
		error = error_create(
			SL_ERROR_INPUT,
			"%s: its counts add up to more than the limit of 2^63 - 1; merge fewer profiles, or each only once",
			recording->path);
	recording->emulated = profile.flags & PROFILE_EMULATED;
	for (size_t i = 0; !error && i < profile.binaries.count; i++)
		if (!load_code_of(&loader, &profile.binaries.items[i]))
			error = error_no_memory();
	for (size_t i = 0; !error && i < profile.entries.count; i++) {
		if (!is_valid(&profile.entries.items[i]))
			error = error_create(
				SL_ERROR_INPUT,
				"%s: the profile has a block that cannot be; export it again",
				recording->path);
		else if (!load_entry(&loader, &profile.entries.items[i]))
			error = error_no_memory();
	}
	vec_deinit(&loader.codes);
	profile_file_deinit(&profile);
	return error;
}
