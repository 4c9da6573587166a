#include "symbols/listing.h"

#include <stdio.h>

#include "code/exports.h"
#include "code/load.h"

struct listing {
	struct vfs *vfs;
	struct mapped_file file;
	struct lines lines;
	struct sl_error *error;
};

static bool accept_listing(void *context, const char *path)
{
	struct listing *listing = context;

	if (!vfs_has_file(listing->vfs, path))
		return false;
	listing->error = vfs_map(listing->vfs, path, &listing->file);
	if (!listing->error)
		listing->error = lines_init(&listing->lines, path, listing->file.bytes,
					    listing->file.size_bytes);
	return true;
}

/* The start or the end of one line of a perf map. */
struct edge {
	uint64_t address;
	uint32_t name;
	int32_t step;
};

struct map_name {
	const char *text;
	/* How many of its lines cover the current address, and if any do, its place in @open. */
	int32_t depth;
	uint32_t place;
};

struct perf_map {
	VEC(struct edge) edges;
	VEC(struct map_name) names;
	struct map name_of_hash;
	VEC(uint32_t) open;
	struct arena *arena;
};

static uint32_t intern_name(struct perf_map *map, struct text text)
{
	uint64_t hash, collisions = 0;
	struct map_name name = { 0 };
	uint32_t index;

	text.length = strnlen(text.start, text.length);
	hash = hash_bytes(text.start, text.length);
	index = map_find(&map->name_of_hash, hash, collisions, at,
			 at >= map->names.count || (strncmp(map->names.items[at].text, text.start,
							    text.length) == 0 &&
						    !map->names.items[at].text[text.length]));
	if (index < map->names.count)
		return index;
	index = (uint32_t)map->names.count;
	name.text = arena_copy(map->arena, text.start, text.length);
	if (!name.text || !vec_push(&map->names, name) ||
	    !map_put(&map->name_of_hash, hash, collisions, index))
		return MAP_NONE;
	return index;
}

static bool read_edges(struct perf_map *map, struct lines *lines)
{
	uint64_t start, size_bytes;
	struct text line;

	while (lines_next(lines, &line)) {
		uint32_t name;

		if (!text_take_hex(&line, &start) || !text_take_hex(&line, &size_bytes) ||
		    !line.length || !size_bytes || size_bytes > ~start)
			continue;
		name = intern_name(map, line);
		if (name == MAP_NONE || !vec_push(&map->edges, (struct edge){ start, name, 1 }) ||
		    !vec_push(&map->edges, (struct edge){ start + size_bytes, name, -1 }))
			return false;
	}
	return true;
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return a->step != b->step ? COMPARE(a->step, b->step) : COMPARE(a->name, b->name);
}

static bool cross_edge(struct perf_map *map, const struct edge *edge)
{
	struct map_name *name = &map->names.items[edge->name];

	name->depth += edge->step;
	if (edge->step > 0 && name->depth == 1) {
		name->place = (uint32_t)map->open.count;
		return vec_push(&map->open, edge->name);
	}
	if (!name->depth && map->open.count) {
		uint32_t last = map->open.items[--map->open.count];

		map->open.items[name->place] = last;
		map->names.items[last].place = name->place;
	}
	return true;
}

static const char *open_name(const struct perf_map *map)
{
	const char *first = map->names.items[map->open.items[0]].text;

	if (map->open.count == 1)
		return first;
	return arena_format(map->arena, "[ambiguous: %.200s | %.200s%s]", first,
			    map->names.items[map->open.items[1]].text,
			    map->open.count > 2 ? " | ..." : "");
}

/* The file has no times, so lines that overlap are equally likely. */
static bool sweep(struct perf_map *map, struct name_table *table)
{
	vec_sort(&map->edges, compare_edges);
	for (size_t i = 0; i + 1 < map->edges.count; i++) {
		const struct edge *edge = &map->edges.items[i];
		const char *name;

		if (!cross_edge(map, edge))
			return false;
		if (!map->open.count || edge[1].address == edge->address)
			continue;
		name = open_name(map);
		if (!name || !table_add(table, edge->address, edge[1].address - edge->address, name,
					NAME_SIZED))
			return false;
	}
	return table_finish(table);
}

struct sl_error *listing_load_perf_map(struct code_store *store, int32_t pid,
				       struct name_table *table, struct arena *arena)
{
	struct listing listing = { .vfs = store->recording->vfs };
	struct search search = { store, accept_listing, &listing };
	struct perf_map map = { .arena = arena };
	char path[32];

	(void)snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	pthread_mutex_lock(&store->lock);
	search_side_file(&search, path);
	pthread_mutex_unlock(&store->lock);
	if (!listing.error && !(read_edges(&map, &listing.lines) && sweep(&map, table)))
		listing.error = error_no_memory();
	vec_deinit(&map.edges);
	vec_deinit(&map.names);
	vec_deinit(&map.open);
	map_deinit(&map.name_of_hash);
	file_unmap(&listing.file);
	return listing.error;
}

/* A list of whole lines that is no longer may be an excerpt that someone made. */
#define EXCERPT_MAX_SYMBOLS 8192

static bool is_anchor(struct kernel_anchor anchor, struct text name)
{
	return anchor.symbol && text_equals(name, anchor.symbol);
}

static bool read_kallsyms(struct lines *lines, struct kernel_anchor anchor,
			  struct name_table *table, struct arena *arena, uint64_t *slide_ret,
			  bool *is_cut_ret)
{
	bool has_start = false, has_end = false;
	struct kallsyms_line line;

	while (kallsyms_next(lines, &line)) {
		const char *name = NULL;
		char kind = line.kind;

		has_start |= text_equals(line.name, "_stext");
		has_end |= text_equals(line.name, "_etext");
		if (is_anchor(anchor, line.name))
			*slide_ret = anchor.address - line.address;
		if ((kind | 0x20) == 't' || (kind | 0x20) == 'w') {
			name = arena_copy(arena, line.name.start, line.name.length);
			if (!name)
				return false;
		}
		if (!table_add(table, line.address, UINT32_MAX, name,
			       kind == 'T' ? NAME_STRONG | NAME_GLOBAL :
			       kind == 't' ? NAME_STRONG :
					     0))
			return false;
	}
	/* The last function before a cut would seem to hold all the code after it. */
	*is_cut_ret =
		has_start && !has_end &&
		(!strchr("\r\n", lines->end[-1]) || table->entries.count > EXCERPT_MAX_SYMBOLS);
	if (*is_cut_ret)
		vec_last(&table->entries)->name = NULL;
	return table_finish(table);
}

struct sl_error *listing_load_kallsyms(struct code_store *store, struct name_table *table,
				       struct arena *arena, uint64_t *slide_ret)
{
	struct kernel_anchor anchor = { 0 };
	struct listing listing = { .vfs = store->recording->vfs };
	bool is_cut = false;

	*slide_ret = 0;
	if (store->kernel)
		anchor = kernel_anchor_of(store->kernel);
	kallsyms_search(&(struct search){ store, accept_listing, &listing });
	if (!listing.error &&
	    !read_kallsyms(&listing.lines, anchor, table, arena, slide_ret, &is_cut))
		listing.error = error_no_memory();
	if (!listing.error && store->kallsyms && is_cut)
		listing.error = error_create(
			SL_ERROR_INPUT,
			"%s: is cut short: it ends before _etext; copy /proc/kallsyms again",
			store->kallsyms);
	if (!listing.error && store->kallsyms && !table->entries.count)
		listing.error = error_create(
			SL_ERROR_INPUT,
			"%s: gives the address of no function; copy /proc/kallsyms as root, with kernel.kptr_restrict=0",
			store->kallsyms);
	file_unmap(&listing.file);
	return listing.error;
}

bool listing_parse_kallsyms(const char *text, size_t size_bytes, struct name_table *table,
			    struct arena *arena)
{
	struct lines lines = { .at = text, .end = text + size_bytes };
	uint64_t slide;
	bool is_cut;

	return read_kallsyms(&lines, (struct kernel_anchor){ 0 }, table, arena, &slide, &is_cut);
}

static int compare_variables(const void *left, const void *right)
{
	const struct kernel_variable *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(!b->name, !a->name);
}

/* The linker's marks, such as __start_rodata and _edata, start with an underscore. */
static bool is_variable(char kind, struct text name)
{
	return kind && strchr("dbr", kind | 0x20) && !strchr("_$.", name.start[0]);
}

/* Every symbol, since each ends the one before; only a variable has a name. */
static bool read_variables(struct lines *lines, struct kernel_anchor anchor,
			   kernel_variable_list *list, struct names *names)
{
	struct kallsyms_line line;

	while (kallsyms_next(lines, &line)) {
		struct kernel_variable entry = { .start = line.address };

		if (is_anchor(anchor, line.name) && entry.start != anchor.address) {
			list->count = 0;
			break;
		}
		if ((is_variable(line.kind, line.name) &&
		     !(entry.name = names_intern(names, line.name.start, line.name.length))) ||
		    (line.module.length && !(entry.module = names_intern(names, line.module.start,
									 line.module.length))) ||
		    !vec_push(list, entry))
			return false;
	}
	return true;
}

struct sl_error *listing_load_kernel_variables(struct code_store *store, kernel_variable_list *list,
					       struct names *names)
{
	struct listing listing = { .vfs = store->recording->vfs };
	size_t kept = 0;

	if (!store->kernel)
		return NULL;
	kallsyms_search(&(struct search){ store, accept_listing, &listing });
	if (!listing.error &&
	    !read_variables(&listing.lines, kernel_anchor_of(store->kernel), list, names))
		listing.error = error_no_memory();
	file_unmap(&listing.file);
	vec_sort(list, compare_variables);
	vec_for_each(entry, list) {
		bool has_next = entry != vec_last(list);

		entry->end = has_next ? entry[1].start : UINT64_MAX;
		entry->is_last = !has_next || entry[1].module != entry->module;
		if (entry->name)
			list->items[kept++] = *entry;
	}
	list->count = kept;
	return listing.error;
}
