/* What gdb fetches with qXfer: the machine, the program, its threads and its libraries. */
#ifndef REPLAY_DOCUMENTS_H
#define REPLAY_DOCUMENTS_H

#include "replay/run_control.h"
#include "replay/staging.h"
#include "replay/symbol_file.h"

/* Text that is being put together. All zeros is empty. */
struct text {
	byte_list bytes;
	/* Memory has run out. */
	bool failed;
};

void text_add(struct text *text, const void *bytes, size_t size_bytes);
PRINTF_LIKE(2, 3) void text_format(struct text *text, const char *format, ...);
/* For a string of the recording's, as append_printable() has it. */
void text_add_printable(struct text *text, const char *string);

/* The registers after x0 to x30, sp and pc, of which a trace has none. */
#define OTHER_REGISTER_BYTES (4 + 32 * 16 + 4 + 4)

/* False if there is no document of that name. The thread @stopped_id is listed in any case. */
bool document_write(struct text *text, const char *name, const struct run_control *control,
		    const struct staging *staging, uint32_t stopped_id);

#endif
