/*
 * One emulated address space: what is mapped in it, and what the recording has
 * said about it so far. Before a block is traced the two are made to agree.
 */
#ifndef EMULATE_GUEST_MEMORY_H
#define EMULATE_GUEST_MEMORY_H

#include "emulate/machine.h"
#include "record/common/filter.h"
#include "record/common/snapshots.h"

/* A block as QEMU translated it. It lies within one page, and forks share it. */
struct guest_block {
	struct stretch stretch;
	/* The state of the address space for which the filters, @path and @offset were set. */
	uint64_t state;
	/* NULL in anonymous memory. */
	const char *path;
	uint64_t offset;
	/* The sites of its file, if one of them is in it; otherwise NULL. */
	const struct trigger_file *triggers;
	uint32_t number;
	/* Which of its page's contents it was translated from, counting from 1. */
	uint32_t generation;
	uint32_t words[];
};

struct region {
	uint64_t start, end, offset, inode;
	uint32_t prot, flags;
	/* NULL if anonymous. */
	const char *path;
	/* Of the file, once it is announced. */
	const struct trigger_file *triggers;
	/* An MMAP2 record describes it as it is now. */
	bool announced;
	/* The file at @path is the ELF file that was mapped, so a reader can find the code. */
	bool readable;
	/* The emulator made it: no system call did. */
	bool emulators;
};

/* What all address spaces share. */
struct memory_context {
	struct machine *machine;
	const struct filters *filters;
	bool capture;
	uint64_t last_state;
	struct snapshots *snapshots;
};

struct guest_memory {
	struct memory_context *context;
	/* Changes, to a value that no address space has had, with anything that a block relies on.
	 */
	uint64_t state;
	/* By address. Anonymous memory that was never executable is left out. */
	VEC(struct region) regions;
	VEC(struct guest_page *) pages;
	struct map page_of_address;
};

/* Those that return bool give false when memory runs out. @task is the one acting. */
void guest_memory_init(struct guest_memory *memory, struct memory_context *context);
bool guest_memory_copy(struct guest_memory *memory, const struct guest_memory *from);
void guest_memory_deinit(struct guest_memory *memory);

bool guest_memory_map(struct guest_memory *memory, struct task *task, struct region region);
bool guest_memory_protect(struct guest_memory *memory, struct task *task, uint64_t start,
			  uint64_t end, uint32_t prot);
bool guest_memory_move(struct guest_memory *memory, uint64_t old_start, uint64_t old_bytes,
		       uint64_t start, uint64_t size_bytes);
/* For exec. */
void guest_memory_clear(struct guest_memory *memory, const struct task *task);

bool guest_memory_is_executable(const struct guest_memory *memory, uint64_t address);
bool guest_memory_set_page(struct guest_memory *memory, uint64_t address, const void *bytes);
uint32_t guest_memory_generation(const struct guest_memory *memory, uint64_t address);
/* Writes any records that a reader needs for @block, and brings the block up to date. */
bool guest_memory_prepare(struct guest_memory *memory, struct task *task,
			  struct guest_block *block);

/* @block has its offset in @file, which may be NULL. */
void guest_block_find_triggers(struct guest_block *block, const struct trigger_file *file);
/* Whether a snapshot is due, now that its first @count instructions have run. */
bool guest_block_triggers(const struct guest_block *block, unsigned count,
			  const struct snapshots *snapshots);
/* Lists the snapshot that has then been taken, with each site that @task passed. */
void guest_block_list_hits(const struct guest_block *block, unsigned count, const struct task *task,
			   uint64_t time_ns, struct snapshots *snapshots);

#endif
