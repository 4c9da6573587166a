/*
 * What the plugin in qemu-system-aarch64 and the recorder say to each other, over a socket.
 *
 * One thread runs all CPUs, so the plugin sends one stream, in the order of execution. After
 * a stop the whole machine stands still, and the recorder may read its memory.
 * Both ends come from one build, so the layout has no version.
 */
#ifndef EMULATE_PLUGIN_LINK_H
#define EMULATE_PLUGIN_LINK_H

#include "base/util.h"

/* The plugin's end of the socket. */
#define LINK_FD 3
/* The most that a guest can have. */
#define LINK_CPUS 4
#define LINK_PAGE_BYTES 4096U
#define LINK_PAGE_SLOTS 2048
#define LINK_PAYLOAD_MAX_BYTES 65536U
#define LINK_WATCHES_MAX 16
#define LINK_ARGUMENTS 8
/* The guest's start-up script talks to the recorder by writing lines that begin with this. */
#define LINK_MARK "@sightline "

/*
 * A word below NOTE_FIRST says that a block began: it is twice the block's number, plus 1
 * if IRQs were masked and that was asked for. Any other word begins a struct link_note.
 */
enum link_note_kind {
	NOTE_FIRST = 0x7ffffff0,
	/* What follows happened on @cpu. */
	NOTE_CPU = NOTE_FIRST,
	/* The CPU has been idle, and its clock now reads @count. */
	NOTE_TIME,
	/* The payload is a page of code, which now fills @slot. */
	NOTE_PAGE,
	/* The next block number is for @count instructions at @address, in the page in @slot. */
	NOTE_BLOCK,
	/* The CPU gave up its block at the instruction that is all of block @count. */
	NOTE_RESTART,
	/* A sample: the instruction at @count touched @address, with a store if @slot is 1. */
	NOTE_ACCESS,
	/* The CPU is at @vector, and would return to @address. */
	NOTE_EXCEPTION,
	/* Stopped at the watched @address, whose block has begun. The payload is x0 to x7. */
	NOTE_WATCHED,
	/* Stopped before a program writes @count bytes from @address to its standard output. */
	NOTE_WRITE,
	/* The payload is the memory that was asked for; empty if it cannot be read. */
	NOTE_MEMORY,
};

struct link_note {
	uint32_t kind, payload_bytes;
	uint64_t address, vector, count;
	uint32_t cpu, slot, syndrome, unused;
};

/* Only while stopped. */
enum link_request_kind {
	REQUEST_RESUME,
	REQUEST_MEMORY,
	REQUEST_WATCH,
	/* With the blocks, report one in @address accesses. */
	REQUEST_ACCESSES,
	/* From now on report blocks and exceptions, and only the writes that are marks. */
	REQUEST_BLOCKS,
	REQUEST_BLOCKS_WITH_MASKS,
};

struct link_request {
	uint32_t kind, size_bytes;
	uint64_t address;
};

/* A syndrome's exception class, and that of a system call. */
#define SYNDROME_CLASS(syndrome) ((syndrome) >> 26)
#define CLASS_SVC 0x15
/* The table of vectors: four kinds of exception, from each of four states. */
#define VECTOR_BYTES 0x80ULL
#define VECTOR_TABLE_BYTES (16 * VECTOR_BYTES)

#endif
