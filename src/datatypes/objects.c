#include "datatypes/objects.h"

/* Whether an entry of the cache is by DWARF entry or by symbol. */
enum {
	BY_ENTRY,
	BY_SYMBOL,
};

static struct data_object remember(struct image *image, const void *key, unsigned kind,
				   struct data_object object)
{
	struct pool *pool = &image->shop->pool;
	struct data_object *copy = pool_copy(pool, &object, sizeof(object));

	if (copy)
		memo_put(pool, &image->objects, (uintptr_t)key, kind, copy);
	return object;
}

static struct data_object described(struct image *image, const struct indexed_variable *variable)
{
	const struct data_object *known;
	Dwarf_Die die = variable->die;

	if (memo_get(&image->objects, (uintptr_t)variable, BY_ENTRY, &known))
		return *known;
	return remember(image, variable, BY_ENTRY,
			(struct data_object){ .name = dwarf_index_name_of(&image->index, &die),
					      .type = type_of(&image->types, &die) });
}

struct data_object object_declared(struct image *image, const char *symbol)
{
	struct data_object object = { .storage = STORAGE_GLOBAL };
	const struct data_object *known;
	const struct named_die *named;
	struct pool *pool = &image->shop->pool;

	if (memo_get(&image->objects, (uintptr_t)symbol, BY_SYMBOL, &known))
		return *known;
	/* A copy of a library's variable has its version in its name. */
	object.name = demangle(&image->shop->demangler,
			       pool_text(pool, "%.*s", (int)strcspn(symbol, "@"), symbol));
	if (!pool_check(pool, object.name))
		object.name = symbol;
	named = dwarf_index_named(&image->index, NAMES_OF_VARIABLES, object.name);
	if (named && !named->is_ambiguous) {
		Dwarf_Die die = named->die;

		object.type = type_of(&image->types, &die);
	}
	return remember(image, symbol, BY_SYMBOL, object);
}

static bool find(struct image *image, const variable_list *variables,
		 const struct name_table *symbols, uint64_t address, struct data_object *ret)
{
	const struct indexed_variable *variable = dwarf_index_variable(variables, address);
	struct table_answer symbol;

	*ret = variable ? described(image, variable) : (struct data_object){ 0 };
	if (variable && ret->type) {
		ret->offset_bytes = address - variable->start + variable->piece_offset_bytes;
		if (ret->offset_bytes < ret->type->size_bytes &&
		    (!variable->piece_bytes || address - variable->start < variable->piece_bytes))
			return true;
	}
	symbol = table_find(symbols, address);
	if (!symbol.name)
		return false;
	/* Only its symbol knows how far a flexible array goes. */
	if (variable && ret->type && ret->type->is_open && symbol.start == variable->start)
		return true;
	*ret = object_declared(image, symbol.name);
	ret->offset_bytes = address - symbol.start;
	ret->size_bytes = symbol.end - symbol.start;
	if (ret->type && !ret->type->is_open && ret->type->size_bytes != ret->size_bytes)
		ret->type = NULL;
	return true;
}

bool object_at(struct image *image, uint64_t address, struct data_object *ret)
{
	image_load(image);
	if (!find(image, &image->index.variables, &image->symbols, address, ret))
		return false;
	ret->storage = span_has(image->per_cpu, address) ? STORAGE_THREAD : STORAGE_GLOBAL;
	return true;
}

bool object_in_thread_block(struct image *image, uint64_t offset_bytes, struct data_object *ret)
{
	image_load(image);
	if (!find(image, &image->index.thread_variables, &image->thread_symbols, offset_bytes, ret))
		return false;
	ret->storage = STORAGE_THREAD;
	return true;
}
