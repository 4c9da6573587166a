/* What is known of the access that samples at one ip stand for, and the ways that use the code. */
#ifndef DATATYPES_SPOT_H
#define DATATYPES_SPOT_H

#include "datatypes/function.h"

/* A fact whose base is a register that a sample can hold, by perf's number for it. */
struct live_fact {
	const struct local_fact *fact;
	uint64_t offset;
	unsigned perf_register;
};

struct access_spot {
	/* NULL if there is no code. */
	struct image *image;
	/* That of the ip, and that of the instruction which made the access. */
	uint64_t ip, address;
	/* Set if the instruction is not known, or touches no memory. */
	enum access_reason problem;
	struct memory_use memory;

	/* What follows is worked out on first need. */
	bool is_analysed, has_live_facts;
	const struct typed_function *function;
	const struct access_site *site;
	/* By the instruction, for its first byte; and whether it covers several members. */
	struct access first;
	bool is_wide;
	struct live_fact *live;
	size_t live_count;
};

/* @image may be NULL. @is_after says that the access was made by the instruction before. */
void spot_init(struct access_spot *spot, struct image *image, uint64_t offset, bool is_after);
/* Takes the A64 instruction that really ran, which the file may lack or have otherwise. */
void spot_set_live_word(struct access_spot *spot, uint32_t word);
/* An access with no name, with the direction and size that the instruction has. */
struct access spot_unnamed(const struct access_spot *spot, enum access_reason reason);
/* Names a sample by its registers or by the instruction. */
void spot_name_sample(struct access_spot *spot, const struct access_query *query,
		      struct access *ret);
void spot_name_all(struct access_spot *spot, struct instruction_accesses *ret);

#endif
