/* Kernel and module variables by run-time address, from a kallsyms that lists them. */
#ifndef DATATYPES_KERNEL_DATA_H
#define DATATYPES_KERNEL_DATA_H

#include "datatypes/objects.h"
#include "symbols/listing.h"

/* All zeros is one that has not been read. */
struct kernel_data {
	bool is_loaded;
	kernel_variable_list variables;
	struct memo modules;
};

/* @ret is NULL if no variable is known to be at @address. */
struct sl_error *kernel_data_find(struct kernel_data *data, struct code_store *store,
				  struct pool *pool, uint64_t address,
				  const struct kernel_variable **ret);
/* The kernel's code or the module's, or NULL if the recording has not asked for it. */
struct code *kernel_data_owner(struct kernel_data *data, struct code_store *store,
			       struct pool *pool, const struct kernel_variable *variable);
/* Where the module's @image has @variable; 0 unless exactly one symbol has its name. */
uint64_t kernel_data_address_in(struct kernel_data *data, struct image *image,
				const struct kernel_variable *variable);
void kernel_data_deinit(struct kernel_data *data);

#endif
