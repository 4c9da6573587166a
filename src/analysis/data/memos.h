/*
 * Hot data is sampled again and again by the same instruction, so what was
 * decided about one sample is kept for those that are like it.
 */
#ifndef ANALYSIS_DATA_MEMOS_H
#define ANALYSIS_DATA_MEMOS_H

#include "analysis/data/accesses.h"

/* Where an access is counted. Each index may be MAP_NONE; a filter makes them all so. */
struct sample_memo {
	uint32_t place, row;
	/* In the first pass a shortfall, and in the second a shared access. */
	uint32_t entry;
	/* An enum access_way, and a mask of enum access_direction. */
	uint8_t way, direction;
};

#define MEMO_NONE ((struct sample_memo){ .place = MAP_NONE, .row = MAP_NONE, .entry = MAP_NONE })

/* All that a name depends on, where there are no registers. */
struct memo_key {
	uint64_t ip, address;
	/* Pairs of smaller fields. */
	uint64_t task, moment, kind, state;
};

struct memo_entry {
	struct memo_key key;
	struct sample_memo memo;
};

_Static_assert(sizeof(struct memo_entry) == 64, "a lookup reads one cache line");

#define MEMO_SLOTS 65536

/* Never all zeros. @lessons is the access finder's. */
static inline struct memo_key memo_key_of(const struct sample *sample, uint32_t lessons)
{
	return (struct memo_key){
		.ip = sample->ip,
		.address = sample->address,
		.task = (uint64_t)(uint32_t)sample->pid << 32 | (uint32_t)sample->tid,
		.moment = (uint64_t)sample->first_event << 32 | sample->end_event,
		.kind = (uint64_t)sample->event->index << 32 | (uint64_t)sample->misc << 16 |
			(sample->fields & PERF_SAMPLE_ADDR ? 8U : 0U) |
			(sample->memory.reads ? 4U : 0U) | (sample->memory.writes ? 2U : 0U) | 1U,
		.state = (uint64_t)lessons << 32 | (uint32_t)sample->cpu,
	};
}

/* The one of @slots, which are MEMO_SLOTS many and zero at first, in which to look. */
static inline struct memo_entry *memo_slot(struct memo_entry *slots, const struct memo_key *key)
{
	return &slots[hash_pair(key->address, key->ip ^ key->task << 40) % MEMO_SLOTS];
}

static inline bool memo_keys_equal(const struct memo_key *a, const struct memo_key *b)
{
	return !((a->ip ^ b->ip) | (a->address ^ b->address) | (a->task ^ b->task) |
		 (a->moment ^ b->moment) | (a->kind ^ b->kind) | (a->state ^ b->state));
}

#endif
