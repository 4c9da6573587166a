#include "code/lent.h"

#include <inttypes.h>

#include "code/load.h"

struct sl_error *code_store_lend(struct code_store *store, const struct map_event *map,
				 const struct lent_code *lent)
{
	struct code *code;
	struct sl_error *error = code_store_get(store, map, ID_UNKNOWN, &(uint64_t){ 0 }, &code);

	if (!error)
		code->file->lent = lent;
	return error;
}

void load_lent_code(struct code *code)
{
	struct code_file *file = code->file;
	const struct lent_code *lent = file->lent;
	struct extent extent = { .bytes = lent->bytes, .end = lent->size_bytes };
	uint8_t *copy = lent->bytes ? NULL : file_allocate(lent->size_bytes, &file->raw);

	if (copy) {
		extent.bytes = copy;
		extent.end = lent->read(lent->context, lent->address, copy, lent->size_bytes);
	}
	/* A reader that passes on the -1 of read() has read nothing. */
	if (extent.end > lent->size_bytes)
		extent.end = 0;
	if (!extent.bytes || (extent.end && !vec_push(&file->text, extent)))
		load_fail_no_memory(code);
	else if (extent.end < lent->size_bytes)
		load_fail(code, extent.end ? GAP_NONE : GAP_MISSING_CODE,
			  "the code reader gave %" PRIu64 " of the %" PRIu64 " bytes at 0x%" PRIx64,
			  extent.end, lent->size_bytes, lent->address);
}
