/* A hit as it is caught, by a BPF program or at a breakpoint. */
#ifndef RECORD_PROBES_HIT_H
#define RECORD_PROBES_HIT_H

#include "record/probes/selection.h"
#include "sdt/hit_fields.h"

#define HIT_COMM_BYTES 16
/* With the NUL. A longer string is cut. */
#define HIT_STRING_BYTES 256

/* A word for each argument follows it, and then HIT_STRING_BYTES for each string. */
struct hit {
	uint64_t time_ns, ip;
	int32_t tid, pid;
	char comm[HIT_COMM_BYTES];
	uint32_t site, cpu;
	/* As in SDT_FIELD_UNAVAILABLE. */
	uint64_t unavailable;
	/* Only as many low bytes as the argument has count. */
	uint64_t values[];
};

#define HIT_MAX_BYTES (sizeof(struct hit) + (size_t)SDT_ARGUMENTS_MAX * (8 + HIT_STRING_BYTES))

/* Where the string of an argument is, from the start of the hit. */
static inline size_t hit_string_offset(const struct probe_site *site, unsigned argument)
{
	size_t earlier = (size_t)__builtin_popcount(site->strings & ((1U << argument) - 1));

	return sizeof(struct hit) + site->operand_count * sizeof(uint64_t) +
	       earlier * HIT_STRING_BYTES;
}

static inline size_t hit_size_bytes(const struct probe_site *site)
{
	return hit_string_offset(site, site->operand_count);
}

#endif
