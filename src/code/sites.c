#include "code/sites.h"

#include <sys/mman.h>
#include <unistd.h>

#include "code/store.h"

#define WORD_BYTES 4
/* How much code one word of a bitmap stands for. */
#define ROW_BYTES (64 * WORD_BYTES)

struct site_table *sites_create(uint64_t size_bytes)
{
	struct site_table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	table->size_bytes = size_bytes;
	table->open = calloc(size_bytes / ROW_BYTES + 1, sizeof(uint64_t));
	table->function_starts = calloc(size_bytes / ROW_BYTES + 1, sizeof(uint64_t));
	table->rows = calloc(size_bytes / ROW_BYTES + 1, sizeof(*table->rows));
	if (table->open && table->function_starts && table->rows)
		return table;
	sites_destroy(table);
	return NULL;
}

void sites_destroy(struct site_table *table)
{
	if (!table)
		return;
	vec_deinit(&table->sites);
	vec_deinit(&table->words);
	vec_deinit(&table->unload.ends);
	free(table->rows);
	free(table->open);
	free(table->function_starts);
	free(table);
}

static void set_bit(uint64_t *bitmap, uint64_t offset, bool value)
{
	uint64_t bit = 1ULL << offset / WORD_BYTES % 64, *row = &bitmap[offset / ROW_BYTES];

	*row = value ? *row | bit : *row & ~bit;
}

void sites_note_function(struct site_table *table, uint64_t offset)
{
	if (offset < table->size_bytes)
		set_bit(table->function_starts, offset, true);
}

struct site *sites_find(const struct site_table *table, uint64_t offset)
{
	uint32_t at = offset < table->size_bytes ? table->rows[offset / ROW_BYTES] : 0;

	while (at && table->sites.items[at - 1].offset != offset)
		at = table->sites.items[at - 1].next;
	return at ? &table->sites.items[at - 1] : NULL;
}

void site_prove(struct site *site, unsigned versions)
{
	bool is_one = !(versions & (versions - 1));
	atomic_ushort *mask = is_one ? &site->proved : &site->suspected;

	if ((is_one || !(versions & 1)) &&
	    versions & ~atomic_load_explicit(mask, memory_order_relaxed))
		atomic_fetch_or_explicit(mask, versions, memory_order_relaxed);
}

static bool flows_alike(uint32_t a, uint32_t b)
{
	struct insn first = site_classify(a, WAYPOINT_WFX), second = site_classify(b, WAYPOINT_WFX);

	return first.kind == second.kind && first.flags == second.flags &&
	       (first.kind != INSN_DIRECT || first.displacement == second.displacement);
}

/* Adds to the @count words in @all those of @more that lead elsewhere. Returns the new count. */
static unsigned join_versions(uint32_t *all, unsigned count, const uint32_t *more,
			      unsigned more_count)
{
	for (unsigned i = 0; i < more_count && count < SITE_MAX_VERSIONS; i++) {
		unsigned at = 0;

		while (at < count && !flows_alike(all[at], more[i]))
			at++;
		if (at == count)
			all[count++] = more[i];
	}
	return count;
}

bool sites_add(struct site_table *table, enum site_kind kind, uint64_t offset, uint64_t cause,
	       const uint32_t *words, unsigned count)
{
	uint32_t distinct[SITE_MAX_VERSIONS];
	unsigned distinct_count = 0;
	struct site *site;

	if (offset >= table->size_bytes || offset % WORD_BYTES)
		return true;
	site = sites_find(table, offset);
	if (site) {
		distinct_count =
			join_versions(distinct, 0, site_words(table, site), site->version_count);
		cause = 0;
	} else if (vec_reserve(&table->sites, 1)) {
		site = memset(&table->sites.items[table->sites.count++], 0, sizeof(*site));
		site->offset = (uint32_t)offset;
		site->next = table->rows[offset / ROW_BYTES];
		table->rows[offset / ROW_BYTES] = (uint32_t)table->sites.count;
	} else {
		return false;
	}
	distinct_count = join_versions(distinct, distinct_count, words, count);
	/* With a cause, a version's number means something. */
	if (!cause) {
		words = distinct;
		count = distinct_count;
	}
	if (!vec_reserve(&table->words, count))
		return false;
	site->cause = cause;
	site->first_word = (uint32_t)table->words.count;
	site->kind = kind;
	site->version_count = (uint8_t)count;
	site->steers = distinct_count > 1;
	memcpy(table->words.items + table->words.count, words, count * sizeof(*words));
	table->words.count += count;
	set_bit(table->open, offset, site->steers);
	return true;
}

/* NULL if the code has no bytes there. */
static const uint8_t *bytes_of(const struct code *code, const struct site *site)
{
	const struct extent *extent = extents_find(&code->file->text, site->offset);

	if (!extent || site->offset < extent->start || extent->end - site->offset < WORD_BYTES)
		return NULL;
	return extent->bytes + (site->offset - extent->start);
}

void sites_take_live_text(struct code *code)
{
	struct site_table *table = code->file->sites;

	vec_for_each(site, &table->sites) {
		const uint8_t *bytes = bytes_of(code, site);
		const uint32_t *words = site_words(table, site);
		unsigned version = 0;

		while (bytes && version < site->version_count && words[version] != load_u32(bytes))
			version++;
		if (bytes && version < site->version_count && site->kind != SITE_ALTERNATIVE) {
			site_prove(site, 1U << version);
			continue;
		}
		/* It will not change again, or not in any way that we know. */
		site->version_count = 0;
		set_bit(table->open, site->offset, false);
	}
}

const struct site_table *code_sites(struct code *code)
{
	bool is_kernel = code->kind == MAP_KIND_KERNEL || code->kind == MAP_KIND_MODULE;

	return is_kernel && code->file ? code_load(code)->sites : NULL;
}

/* Files are mapped privately, so the change stays in this process. */
static bool make_writable(const extent_list *text)
{
	vec_for_each(extent, text) {
		size_t before = (uintptr_t)extent->bytes % (size_t)getpagesize();

		if (mprotect((void *)(extent->bytes - before), before + extent->end - extent->start,
			     PROT_READ | PROT_WRITE))
			return false;
	}
	return true;
}

static unsigned proved_for(const struct map *by_cause, uint64_t cause)
{
	uint32_t proved = map_get(by_cause, cause, 0);

	return proved == MAP_NONE ? 0 : proved;
}

static bool gather_proofs(const struct site_table *table, struct site_surveyor *surveyor)
{
	struct map *by_cause = &surveyor->proved;

	vec_for_each(site, &table->sites) {
		if (site->kind == SITE_FTRACE && (site->proved > 1 || site->suspected))
			surveyor->is_ftrace_off = false;
		if (site->cause && site->proved &&
		    !map_put(by_cause, site->cause, 0,
			     proved_for(by_cause, site->cause) | site->proved))
			return false;
	}
	return true;
}

bool sites_close(const struct code *code)
{
	const struct map *by_cause = &code->file->store->surveyor.proved;
	struct site_table *table = code->file->sites;

	if (!make_writable(&code->file->text))
		return false;
	vec_for_each(site, &table->sites) {
		unsigned proved = site->cause ? proved_for(by_cause, site->cause) : site->proved;
		const uint8_t *bytes;
		uint32_t word;

		/* With the return stack on, a tracer that does nothing fits any loop. */
		if (site->kind == SITE_FTRACE && !proved &&
		    code->file->store->surveyor.is_ftrace_off)
			set_bit(table->open, site->offset, false);
		if (!proved || proved >> site->version_count)
			continue;
		if (!(proved & site->suspected))
			proved |= site->suspected;
		site->excluded = (uint16_t)~proved;
		if (__builtin_popcount(proved) > 1)
			continue;
		bytes = bytes_of(code, site);
		word = site_words(table, site)[__builtin_ctz(proved)];
		if (bytes && load_u32(bytes) != word)
			memcpy((void *)bytes, &word, sizeof(word));
		set_bit(table->open, site->offset, false);
	}
	return true;
}

static bool has_sites(const struct code *code)
{
	return code->file && code->file->ready && code->file->sites;
}

static bool settle(struct code_store *store)
{
	bool ok = true;

	pthread_mutex_lock(&store->lock);
	store->surveyor.is_settled = store->surveyor.is_ftrace_off = true;
	vec_for_each(code, &store->codes)
		ok = ok &&
		     (!has_sites(*code) || gather_proofs((*code)->file->sites, &store->surveyor));
	vec_for_each(code, &store->codes)
		ok = ok && (!has_sites(*code) || sites_close(*code));
	ok = ok && unloads_settle(store);
	pthread_mutex_unlock(&store->lock);
	return ok;
}

void code_store_set_surveyor(struct code_store *store, bool (*survey)(void *context), void *context)
{
	store->surveyor.survey = survey;
	store->surveyor.context = context;
}

static void survey_once(struct code_store *store)
{
	struct site_surveyor *surveyor = &store->surveyor;

	if (atomic_load_explicit(&surveyor->is_done, memory_order_acquire))
		return;
	pthread_mutex_lock(&surveyor->lock);
	if (!surveyor->is_done && surveyor->survey &&
	    !(surveyor->survey(surveyor->context) && settle(store)))
		vfs_note_no_memory(store->recording->vfs);
	atomic_store_explicit(&surveyor->is_done, true, memory_order_release);
	pthread_mutex_unlock(&surveyor->lock);
}

/* The first open site from @offset on; or else @end. */
static uint64_t next_open(const struct site_table *table, uint64_t offset, uint64_t end)
{
	uint64_t row = offset / ROW_BYTES, limit = MIN(end, table->size_bytes);
	uint64_t mask = UINT64_MAX << offset / WORD_BYTES % 64;

	for (; row * ROW_BYTES < limit; row++, mask = UINT64_MAX) {
		uint64_t bits = table->open[row] & mask;

		if (bits)
			return MIN(end, row * ROW_BYTES + __builtin_ctzll(bits) * WORD_BYTES);
	}
	return end;
}

/* The end of the last open site before @offset; or else @start. */
static uint64_t after_last_open(const struct site_table *table, uint64_t offset, uint64_t start)
{
	uint64_t row = MIN(offset, table->size_bytes) / ROW_BYTES;
	uint64_t mask = ~(UINT64_MAX << MIN(offset, table->size_bytes) / WORD_BYTES % 64);

	for (;; row--, mask = UINT64_MAX) {
		uint64_t bits = table->open[row] & mask;

		if (bits)
			return MAX(start,
				   (row + 1) * ROW_BYTES - __builtin_clzll(bits) * WORD_BYTES);
		if (row * ROW_BYTES <= start)
			return start;
	}
}

enum gap_reason code_closed_span_at(struct code *code, uint64_t offset, struct code_span *ret)
{
	const struct site_table *table = code_sites(code);
	enum gap_reason reason = code_span_at(code, offset, ret);
	uint64_t start;

	if (reason || !table)
		return reason;
	if (sites_have_bit(table, table->open, offset))
		return GAP_AMBIGUOUS;
	start = after_last_open(table, offset, ret->start);
	*ret = (struct code_span){ ret->bytes + (start - ret->start), start,
				   next_open(table, offset, ret->end) };
	return GAP_NONE;
}

enum gap_reason code_settled_span_at(struct code *code, uint64_t offset, struct code_span *ret)
{
	const struct site_table *table = code_sites(code);

	if (table)
		survey_once(code->file->store);
	return table && table->unload.ends.count ? GAP_AMBIGUOUS :
						   code_closed_span_at(code, offset, ret);
}
