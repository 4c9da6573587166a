/*
 * A binary's counts by source, as compilers take them. It is a tree: a function has counts for its
 * source locations, each with the functions called there, and the bodies inlined into it.
 * A location is a line, counted from the function's first, and a discriminator.
 */
#ifndef EXPORT_SOURCE_PROFILE_H
#define EXPORT_SOURCE_PROFILE_H

#include "export/binaries.h"

#define SOURCE_ROOT 0

enum compiler {
	COMPILER_CLANG,
	COMPILER_GCC,
};

/* In the order of siblings. */
enum source_kind {
	SOURCE_CALLEE,
	SOURCE_LOCATION,
	SOURCE_BODY,
};

struct source_node {
	uint32_t parent;
	enum source_kind kind;
	/* The line offset above the discriminator. */
	uint32_t location;
	/* Equal names have one address. */
	const char *name;
	/* A body's instructions, a location's executions, or the calls of a callee. */
	uint64_t count;
	/* For a function that is not inlined. */
	uint64_t entries;
	uint32_t depth, first_child, next_sibling;
};

/* Has the nodes of one profile, which last until it returns. False when memory runs out. */
typedef bool source_writer(struct output *output, const struct source_node *nodes, size_t count);

/* For a binary_writer. It also warns of what the binary lacks. */
struct sl_error *source_profile_write(struct export_job *job, const struct binary *binary,
				      enum compiler compiler, source_writer *write,
				      struct output *output);

/* The node after @at, each before its children. SOURCE_ROOT comes first and last. */
static inline uint32_t source_node_after(const struct source_node *nodes, uint32_t at)
{
	if (nodes[at].first_child)
		return nodes[at].first_child;
	while (at != SOURCE_ROOT && !nodes[at].next_sibling)
		at = nodes[at].parent;
	return nodes[at].next_sibling;
}

#endif
