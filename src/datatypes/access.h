/*
 * Names for the data that an instruction reads or writes. There are three ways to a
 * name, tried in this order: the address, the variables' locations and the sample's
 * registers, and the instruction. Loaded on first use; not thread-safe. All that a
 * result points to lasts as long as the namer.
 */
#ifndef DATATYPES_ACCESS_H
#define DATATYPES_ACCESS_H

#include "code/code.h"

struct namer;

struct sl_error *namer_create(struct code_store *store, struct namer **ret);
void namer_destroy(struct namer *namer);

/* Flags. An atomic operation has both, and 0 is unknown. */
enum access_direction {
	ACCESS_READ = 1,
	ACCESS_WRITE = 2,
};

enum ip_precision {
	/* The instruction that made the access: SPE, precise PEBS, IBS, a fault, a trace. */
	IP_EXACT,
	/* The one after it, with the registers as they were then: an x86 watchpoint. */
	IP_AFTER,
	/* Some later one. Only the address can give a name. */
	IP_SKIDDED,
};

/* Code in an address space: its byte at offset N stands at address N + @bias. */
struct mapped_code {
	/* NULL if there is none. */
	struct code *code;
	uint64_t bias;
};

/* General registers, as a sample holds them. */
struct sample_registers {
	/* Bit N is perf's register number N for the architecture; 0 if there are none. */
	uint64_t mask;
	/* One little-endian 64-bit value for each bit, lowest first. May be unaligned. */
	const void *values;
};

struct access_query {
	/* The code at @ip. */
	struct mapped_code text;
	uint64_t ip;
	enum ip_precision precision;
	/* What the sample itself says: enum access_direction. */
	unsigned direction;

	bool has_address;
	uint64_t address;
	/* The address is the watched one, and need not be the first that was accessed. */
	bool is_watchpoint;
	/*
	 * The executable mappings of files (or of the kernel and its modules) that start
	 * nearest below and above @address. A file's own headers say where its data lies,
	 * so no data mapping is needed, and the anonymous end of .bss is no special case.
	 */
	struct mapped_code neighbours[2];
	/* Those at @ip: not a kernel sample's user registers. */
	struct sample_registers registers;
	/* The @thread_base of another result for this thread (this CPU, in the kernel), or 0. */
	uint64_t thread_base;
};

enum access_way {
	WAY_NONE,
	WAY_ADDRESS,
	WAY_REGISTERS,
	WAY_INSTRUCTION,
};

/* Why there is no name. */
enum access_reason {
	UNNAMED_NONE,
	UNNAMED_NO_CODE,
	UNNAMED_NO_DWARF,
	UNNAMED_NO_DECODER,
	UNNAMED_SKID,
	UNNAMED_NO_ACCESS,
	UNNAMED_UNTYPED,
	UNNAMED_AMBIGUOUS,
	UNNAMED_NO_MEMBER,
	/* A saved register, a spill or an outgoing argument: stack that is no variable. */
	UNNAMED_STACK_SLOT,
	/* The GOT, a jump table, a literal: a file's data that is no variable. */
	UNNAMED_NO_SYMBOL,
	/* The kernel wrote another instruction over the one in its file. */
	UNNAMED_PATCHED,
	UNNAMED_REASON_COUNT,
};

/* A short identifier such as "no_dwarf", and a sentence that says what to do. */
const char *access_reason_name(enum access_reason reason);
const char *access_reason_advice(enum access_reason reason);

enum data_storage {
	/* Reached through a pointer: the heap, or anywhere else. */
	STORAGE_POINTED_TO,
	STORAGE_GLOBAL,
	/* Thread-local, or per-CPU. */
	STORAGE_THREAD,
	STORAGE_STACK,
};

/* A struct, class or union around the accessed bytes, and their offset in it. */
struct data_container {
	const char *type;
	uint64_t offset_bytes;
};

/* A name without its array indexes. There is one object for many accesses. */
struct data_place {
	/* Dense, from 0. Two places may read the same, as when two units define one type. */
	uint32_t index;
	enum data_storage storage;
	/* Whose symbols or DWARF gave the name. */
	struct code *code;
	/* "conns"; for STORAGE_POINTED_TO, the pointer ("conn", "conn->next") or NULL. */
	const char *variable;
	/*
	 * The object's type as in C, or its elements' if it is an array: "struct conn".
	 * NULL if there is only a symbol.
	 */
	const char *type;
	/* The path in @type, "stats.hits[]", and the type at its end. NULL for the whole. */
	const char *member, *member_type;
	/* All of it: "conns[].stats.hits[]", "conn->lock", "(struct conn).lock". Never NULL. */
	const char *expression;
	/* Of the member in @type, with every index taken as 0. The size is 0 if unknown. */
	uint64_t offset_bytes, size_bytes;
	/* Outermost first, with every index taken as 0. */
	const struct data_container *containers;
	size_t container_count;
};

#define ACCESS_MAX_INDEXES 4
#define ACCESS_UNKNOWN UINT64_MAX

struct access {
	/* NULL exactly if @way is WAY_NONE, and then there is a @reason. */
	const struct data_place *place;
	enum access_way way;
	enum access_reason reason;
	/* From the instruction, even where there is no name; otherwise the query's, and 0. */
	unsigned direction;
	uint32_t size_bytes;
	/* For each of the first "[]" in the place's expression. Each may be ACCESS_UNKNOWN. */
	uint64_t indexes[ACCESS_MAX_INDEXES];
	/* Of the first accessed byte in the place's type (or symbol), or ACCESS_UNKNOWN. */
	uint64_t offset_bytes;
	/* The address of the instruction that made the access; 0 if it is not known. */
	uint64_t ip;
	/* The thread pointer or per-CPU offset, if this access gives it away; otherwise 0. */
	uint64_t thread_base;
};

/* Names one sample. Its cost after the first for an instruction is a few hash lookups. */
struct sl_error *namer_sample(struct namer *namer, const struct access_query *query,
			      struct access *ret);

/* A pair of registers is two accesses, and a vector is one for each member that it covers. */
#define INSTRUCTION_MAX_ACCESSES 16

struct instruction_accesses {
	/* 0 for an instruction that touches no memory. One that cannot be decoded has 1. */
	size_t count;
	struct access items[INSTRUCTION_MAX_ACCESSES];
};

/*
 * Every access of the instruction at @offset, from the code alone. Code that is in no ELF file
 * is taken for A64. No @ip is set.
 */
struct sl_error *namer_instruction(struct namer *namer, struct code *code, uint64_t offset,
				   struct instruction_accesses *ret);

/* Writes the place's expression with the known indexes filled in, cut to fit. Returns @text. */
const char *access_text(const struct access *access, char *text, size_t size_bytes);

struct layout_member {
	/* The path, as in data_place; a base class has its type's name. */
	const char *name, *type;
	/* From the start of the outermost type. For a bit-field, the bytes that it touches. */
	uint64_t offset_bytes, size_bytes;
	/* For a bit-field, its first bit in the first byte and its width; otherwise 0. */
	uint32_t bit_offset, bit_count;
	/* 0 for the type's own members. Those of a nested struct follow it, one deeper. */
	uint32_t depth;
	/* Whether such members follow. An array is never opened. */
	bool is_opened;
	/* It is a base class or the pointer to a vtable; it is an array that may run on. */
	bool must_lead, must_trail;
	/* At depth 0: what its type asks for, with no regard to attributes. */
	uint8_t alignment_bytes;
};

struct type_layout {
	/* As in data_place and data_container. */
	const char *name;
	uint64_t size_bytes;
	const struct layout_member *members;
	size_t member_count;
};

/*
 * The struct, class or union that @code's DWARF calls @name ("struct conn", "conn" or a
 * typedef), or NULL. One that has named an access is preferred to others of that name.
 */
struct sl_error *namer_layout(struct namer *namer, struct code *code, const char *name,
			      const struct type_layout **ret);

#endif
