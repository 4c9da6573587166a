#include "export/profile_entries.h"

#include "code/load.h"
#include "engine/gaps.h"
#include "engine/stored_tally.h"

/* MAP_NONE when memory runs out. @code may be NULL. */
static uint32_t add_code(struct profile_file *profile, struct code *code)
{
	static const enum profile_kind kinds[] = {
		[MAP_KIND_FILE] = PROFILE_FILE,		  [MAP_KIND_VDSO] = PROFILE_VDSO,
		[MAP_KIND_ANONYMOUS] = PROFILE_GENERATED, [MAP_KIND_KERNEL] = PROFILE_KERNEL,
		[MAP_KIND_MODULE] = PROFILE_MODULE,	  [MAP_KIND_KSYMBOL] = PROFILE_GENERATED,
		[MAP_KIND_DUMP] = PROFILE_FILE,		  [MAP_KIND_BYTES] = PROFILE_GENERATED,
	};
	struct profile_binary binary = { .name = "" };

	if (!code)
		return profile_file_add_binary(profile, binary);
	code = code_unpatched(code, &(uint64_t){ 0 });
	binary =
		(struct profile_binary){ kinds[code->kind], code->file ? code->file->map_offset : 0,
					 *code_best_build_id(code), code_name(code) };
	if (code->kind == MAP_KIND_KERNEL && binary.map_offset)
		binary.map_offset -= code->address;
	if (code->bytes) {
		uint64_t hash = hash_bytes(code->bytes, code->size_bytes);

		binary.build_id = build_id_of(&hash, sizeof(hash));
	}
	return profile_file_add_binary(profile, binary);
}

static bool add_symbol(struct profile_file *profile, uint32_t index, uint64_t start,
		       uint64_t size_bytes, const char *name)
{
	return profile_file_add(
		profile,
		(struct profile_entry){ index, ENTRY_SYMBOL, { start, size_bytes }, .text = name });
}

/* @symbol is the last that was added. */
static struct sl_error *take_symbols(struct profile_file *profile, struct debug *debug,
				     uint32_t index, const struct binary *binary,
				     const struct block *block, struct symbol *symbol)
{
	while (symbol->end < block->offset + block->size_bytes) {
		uint64_t offset = MAX(symbol->end, block->offset);
		struct sl_error *error = debug_symbol(debug, binary->code, offset, symbol);
		struct symbol linked = { 0 };

		if (!error)
			error = debug_linker_symbol(debug, binary->code, offset, &linked);
		if (error)
			return error;
		if ((symbol->name &&
		     !add_symbol(profile, index, symbol->start, symbol->end - symbol->start,
				 linked.name ? linked.name : symbol->name)) ||
		    (symbol->distinct != symbol->name &&
		     !add_symbol(profile, index, symbol->start, 0, symbol->distinct)))
			return error_no_memory();
	}
	return NULL;
}

static struct sl_error *take_binary(struct profile_file *profile, struct debug *debug,
				    const struct binary *binary)
{
	uint32_t index = add_code(profile, binary->code);
	struct symbol symbol = { 0 };
	bool ok = true;

	vec_for_each(row, &binary->rows) {
		const struct block *block = &row->block;
		struct sl_error *error =
			take_symbols(profile, debug, index, binary, block, &symbol);
		struct profile_entry entry = { index,
					       ENTRY_BLOCK,
					       { block->offset, block->size_bytes,
						 block->instructions, stored_block_shape(block) },
					       .values = { row->count, row->taken, row->cycles,
							   row->untimed } };

		if (error)
			return error;
		ok = ok && profile_file_add(profile, entry);
	}
	vec_for_each(jump, &binary->jumps)
		ok = ok && profile_file_add(profile, (struct profile_entry){
							     index,
							     ENTRY_JUMP,
							     { jump->from + 1, jump->to + 1 },
							     .values = { jump->count } });
	return ok ? NULL : error_no_memory();
}

struct sl_error *profile_add_entries(struct profile_file *profile, struct debug *debug,
				     const struct binary_profiles *profiles,
				     const struct ledger *ledger)
{
	struct profile_entry totals = { add_code(profile, NULL), ENTRY_TOTALS,
					.values = { ledger->trace_bytes, ledger->exceptions,
						    ledger->cycles, ledger->unattributed_cycles } };
	bool ok = profile_file_add(profile, totals);
	struct sl_error *error;

	vec_for_each(gap, &ledger->gaps) {
		struct profile_entry entry = { add_code(profile, gap->code), ENTRY_GAP,
					       .text = gap_reason_name(gap->reason),
					       .values = { gap->count, gap->size_bytes,
							   gap->branches, gap->instructions } };

		ok = ok && profile_file_add(profile, entry);
	}
	error = ok ? NULL : error_no_memory();
	for (size_t i = 0; !error && i < profiles->binaries.count; i++)
		error = take_binary(profile, debug, &profiles->binaries.items[i]);
	return error;
}
