#include "export/profile_entries.h"

#include "code/load.h"
#include "engine/gaps.h"
#include "engine/stored_tally.h"

/* MAP_NONE when memory runs out. @code may be NULL. */
static uint32_t add_code(struct summary *summary, struct code *code)
{
	static const enum summary_kind kinds[] = {
		[MAP_KIND_FILE] = SUMMARY_FILE,		  [MAP_KIND_VDSO] = SUMMARY_VDSO,
		[MAP_KIND_ANONYMOUS] = SUMMARY_GENERATED, [MAP_KIND_KERNEL] = SUMMARY_KERNEL,
		[MAP_KIND_MODULE] = SUMMARY_MODULE,	  [MAP_KIND_KSYMBOL] = SUMMARY_GENERATED,
		[MAP_KIND_DUMP] = SUMMARY_FILE,		  [MAP_KIND_BYTES] = SUMMARY_GENERATED,
	};
	struct summary_binary binary = { .name = "" };

	if (!code)
		return summary_add_binary(summary, binary);
	code = code_unpatched(code, &(uint64_t){ 0 });
	binary =
		(struct summary_binary){ kinds[code->kind], code->file ? code->file->map_offset : 0,
					 *code_best_build_id(code), code_name(code) };
	if (code->kind == MAP_KIND_KERNEL && binary.map_offset)
		binary.map_offset -= code->address;
	if (code->bytes) {
		uint64_t hash = hash_bytes(code->bytes, code->size_bytes);

		binary.build_id = build_id_of(&hash, sizeof(hash));
	}
	return summary_add_binary(summary, binary);
}

/* @symbol is the last that was added. */
static struct sl_error *take_symbols(struct summary *summary, struct debug *debug, uint32_t index,
				     const struct binary *binary, const struct block *block,
				     struct symbol *symbol)
{
	while (symbol->end < block->offset + block->size_bytes) {
		struct sl_error *error = debug_linker_symbol(
			debug, binary->code, MAX(symbol->end, block->offset), symbol);
		struct summary_entry entry = { index,
					       ENTRY_SYMBOL,
					       { symbol->start, symbol->end - symbol->start },
					       .text = symbol->name };

		if (error || (symbol->name && !summary_add(summary, entry)))
			return error ? error : error_no_memory();
	}
	return NULL;
}

static struct sl_error *take_binary(struct summary *summary, struct debug *debug,
				    const struct binary *binary)
{
	uint32_t index = add_code(summary, binary->code);
	struct symbol symbol = { 0 };
	bool ok = true;

	vec_for_each(row, &binary->rows) {
		const struct block *block = &row->block;
		struct sl_error *error =
			take_symbols(summary, debug, index, binary, block, &symbol);
		struct summary_entry entry = { index,
					       ENTRY_BLOCK,
					       { block->offset, block->size_bytes,
						 block->instructions, stored_block_shape(block) },
					       .values = { row->count, row->taken, row->cycles } };

		if (error)
			return error;
		ok = ok && summary_add(summary, entry);
	}
	vec_for_each(jump, &binary->jumps)
		ok = ok &&
		     summary_add(summary, (struct summary_entry){ index,
								  ENTRY_JUMP,
								  { jump->from + 1, jump->to + 1 },
								  .values = { jump->count } });
	return ok ? NULL : error_no_memory();
}

struct sl_error *summary_take(struct summary *summary, struct debug *debug,
			      const struct census *census, const struct ledger *ledger)
{
	struct summary_entry totals = { add_code(summary, NULL), ENTRY_TOTALS,
					.values = { ledger->trace_bytes, ledger->exceptions,
						    ledger->cycles, ledger->unattributed_cycles } };
	bool ok = summary_add(summary, totals);
	struct sl_error *error;

	vec_for_each(gap, &ledger->gaps) {
		struct summary_entry entry = { add_code(summary, gap->code), ENTRY_GAP,
					       .text = gap_reason_name(gap->reason),
					       .values = { gap->count, gap->size_bytes,
							   gap->branches, gap->instructions } };

		ok = ok && summary_add(summary, entry);
	}
	error = ok ? NULL : error_no_memory();
	for (size_t i = 0; !error && i < census->binaries.count; i++)
		error = take_binary(summary, debug, &census->binaries.items[i]);
	return error;
}
