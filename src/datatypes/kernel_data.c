#include "datatypes/kernel_data.h"

#include "base/bisect.h"
#include "os/module_name.h"

struct sl_error *kernel_data_find(struct kernel_data *data, struct code_store *store,
				  struct pool *pool, uint64_t address,
				  const struct kernel_variable **ret)
{
	size_t after;

	*ret = NULL;
	if (!data->is_loaded) {
		struct sl_error *error =
			listing_load_kernel_variables(store, &data->variables, &pool->names);

		data->is_loaded = true;
		if (error)
			return error;
	}
	after = vec_first_above(&data->variables, start, address);
	if (after && address < data->variables.items[after - 1].end)
		*ret = &data->variables.items[after - 1];
	return NULL;
}

static bool is_module_named(const struct code *code, const char *name)
{
	return code->kind == MAP_KIND_MODULE &&
	       module_names_equal(module_name_of(code->name), (struct text){ name, strlen(name) });
}

struct code *kernel_data_owner(struct kernel_data *data, struct code_store *store,
			       struct pool *pool, const struct kernel_variable *variable)
{
	struct code *owner;

	if (!variable->module)
		return store->kernel;
	if (memo_get(&data->modules, (uintptr_t)variable->module, 0, &owner))
		return owner;
	vec_for_each(code, &store->codes)
		if (is_module_named(*code, variable->module))
			owner = *code;
	memo_put(pool, &data->modules, (uintptr_t)variable->module, 0, owner);
	return owner;
}

uint64_t kernel_data_address_in(struct kernel_data *data, struct image *image,
				const struct kernel_variable *variable)
{
	struct table_entry *found;
	size_t count = 0;

	if (memo_get(&data->modules, (uintptr_t)variable, 1, &found))
		return found ? found->start : 0;
	image_load(image);
	vec_for_each(symbol, &image->symbols.entries)
		if (strcmp(symbol->name, variable->name) == 0)
			found = count++ ? NULL : symbol;
	memo_put(&image->shop->pool, &data->modules, (uintptr_t)variable, 1, found);
	return found ? found->start : 0;
}

void kernel_data_deinit(struct kernel_data *data)
{
	vec_deinit(&data->variables);
	memo_deinit(&data->modules);
}
