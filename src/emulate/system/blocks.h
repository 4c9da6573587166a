/* From the blocks that each CPU began to how each of them ended. */
#ifndef EMULATE_SYSTEM_BLOCKS_H
#define EMULATE_SYSTEM_BLOCKS_H

#include "emulate/execution_log.h"
#include "emulate/system/text.h"

struct cpu_blocks {
	struct unit *unit;
	/* Of the process that runs. */
	struct text_space *space;
	/* The block that has begun, or NULL; and whether IRQs are masked in it. */
	struct guest_block *block;
	bool is_masked;
	/* A block of which it ran @hit_count instructions, a trigger among them; or NULL. */
	const struct guest_block *hit;
	uint16_t hit_count;
};

struct blocks {
	struct guest_text *text;
	struct text_space *kernel;
	/* NULL if there is none. */
	struct execution_log *log;
	/* While false, nothing is traced or logged. */
	bool is_recording;
	bool out_of_memory;
	struct cpu_blocks cpus[LINK_CPUS], *cpu;
	/* By number: each block, and the page that it was translated from. */
	VEC(struct guest_block *) all;
	VEC(const uint8_t *) pages;
	const uint8_t *slots[LINK_PAGE_SLOTS];
	VEC(const uint8_t *) distinct_pages;
	struct map page_of_hash;
	struct arena arena;
};

/* False when memory runs out. All zeros can be deinitialised. */
bool blocks_init(struct blocks *blocks, struct guest_text *text, struct execution_log *log);
void blocks_deinit(struct blocks *blocks);

/* Takes in words of the link up to the first note, and returns how many. */
size_t blocks_run(struct blocks *blocks, const uint32_t *words, size_t count);
/* For every note that does not stop the machine. */
void blocks_note(struct blocks *blocks, const struct link_note *note, const void *payload);
/* The current CPU now runs this task. */
void blocks_switch(struct blocks *blocks, int32_t pid, int32_t tid);

#endif
