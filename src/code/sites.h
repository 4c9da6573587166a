/*
 * The words that the kernel rewrites in its own code, each with the few versions that it can have.
 *
 * A site is open while its version is not known, and the decoder then has to choose one each time
 * that it gets there. The first call for settled bytes has the whole trace surveyed, and closes
 * each site for which that proves one version and no other. See decode/site_search.h.
 */
#ifndef CODE_SITES_H
#define CODE_SITES_H

#include <pthread.h>
#include <stdatomic.h>

#include "code/unloads.h"
#include "isa/isa.h"

#define SITE_MAX_VERSIONS 16
#define A64_NOP 0xd503201fU

enum site_kind {
	/* Version 1 is the replacement. */
	SITE_ALTERNATIVE,
	/* Version 1 is the word while the static key is on. */
	SITE_KEY,
	/* A call that ftrace puts in, or turns to another function. */
	SITE_FTRACE,
};

struct site {
	/* Equal for sites that take the same version together; 0 for one that is alone. */
	uint64_t cause;
	uint32_t offset;
	/* Where its versions begin in the table's words. */
	uint32_t first_word;
	/* The next of its row, from 1. */
	uint32_t next;
	/* A bit for each version that it is known to have had. */
	atomic_ushort proved;
	/* The same for versions of which it is known only that it had one, and not the first. */
	atomic_ushort suspected;
	/* A bit for each that it is taken never to have had. Only settling sets any. */
	uint16_t excluded;
	uint8_t kind, version_count;
	/* Its versions differ in where execution goes on. Otherwise it is never open. */
	bool steers;
};

/* The functions that a return may lead to although no call came from there. */
#define LOOSE_RETURNS_MAX 4

#define TRACERS_MAX 20
#define DISPATCHERS_MAX 5

/* What the image's symbols tell of branches. All are addresses, or zeros. */
struct branch_rules {
	uint64_t loose_returns[LOOSE_RETURNS_MAX];
	/* ftrace's functions that call a tracer, and those that only they call. */
	struct {
		uint64_t start, end;
	} dispatchers[DISPATCHERS_MAX];
	uint64_t tracers[TRACERS_MAX];
	uint64_t free_module;
};

/* Of one piece of code. Bitmaps have a bit for each word below @size_bytes. */
struct site_table {
	VEC(struct site) sites;
	VEC(uint32_t) words;
	/* For each word of a bitmap: a list of its sites. */
	uint32_t *rows;
	uint64_t size_bytes;
	uint64_t *open, *function_starts;
	struct branch_rules rules;
	struct unload_facts unload;
};

/* A store's means to have its sites settled, once. */
struct site_surveyor {
	/* Calls site_prove() for all that the trace shows. False when memory runs out. */
	bool (*survey)(void *context);
	void *context;
	pthread_mutex_t lock;
	atomic_bool is_done;
	/* Under the store's lock: the versions that were proved for each cause. */
	struct map proved;
	/* Also under it: the survey is over; and it showed no function calling ftrace. */
	bool is_settled, is_ftrace_off;
};

void code_store_set_surveyor(struct code_store *store, bool (*survey)(void *context),
			     void *context);

/* As code_span_at(), but the span ends at open sites, and at one it is GAP_AMBIGUOUS. */
enum gap_reason code_closed_span_at(struct code *code, uint64_t offset, struct code_span *ret);
/* The same, but so is all of a module that was unloaded: this holds at any point of the trace. */
enum gap_reason code_settled_span_at(struct code *code, uint64_t offset, struct code_span *ret);

/* NULL unless it is the kernel or a module, and its file says what is patched. */
const struct site_table *code_sites(struct code *code);

static inline bool sites_have_bit(const struct site_table *table, const uint64_t *bitmap,
				  uint64_t offset)
{
	return offset < table->size_bytes && bitmap[offset / 4 / 64] >> offset / 4 % 64 & 1;
}

/* Most sites have a NOP, which is the last thing that the classifier would try. */
static inline struct insn site_classify(uint32_t word, unsigned rules)
{
	struct insn insn = { .kind = INSN_PLAIN, .size_bytes = sizeof(word) };

	if (word != A64_NOP && !a64_is_surely_plain(word))
		isa_decode(ISA_A64, rules, (const uint8_t *)&word, sizeof(word), 0, &insn);
	return insn;
}

/* Open or not; NULL if there is none. */
struct site *sites_find(const struct site_table *table, uint64_t offset);

static inline const uint32_t *site_words(const struct site_table *table, const struct site *site)
{
	return table->words.items + site->first_word;
}

/* It has had one of @versions, a mask. Thread-safe. */
void site_prove(struct site *site, unsigned versions);

/* The rest is for this layer. Calls that return a bool or a pointer fail when memory runs out. */
struct site_table *sites_create(uint64_t size_bytes);
void sites_destroy(struct site_table *table);
/* Where there is a site already, that one takes these versions too, and is alone from then on. */
bool sites_add(struct site_table *table, enum site_kind kind, uint64_t offset, uint64_t cause,
	       const uint32_t *words, unsigned count);
void sites_note_function(struct site_table *table, uint64_t offset);
/* The text of @code is now a copy of what ran, from one moment: takes what that shows. */
void sites_take_live_text(struct code *code);
/* Closes what has been proved so far. The caller holds the store's lock. */
bool sites_close(const struct code *code);

#endif
