/*
 * Lets a program say where each of its objects is and how the compiler laid out its
 * types, so that a test knows what every address is without reading DWARF.
 */
#ifndef KNOWN_H
#define KNOWN_H

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

/* @element is the member's type, or its elements'. A size of 0 is a flexible array. */
#define MEMBER(type, name, element)                                                          \
	tell_member(#type, #name, #element, offsetof(type, name), sizeof(((type *)0)->name), \
		    sizeof(element))
#define FLEXIBLE(type, name, element) \
	tell_member(#type, #name, #element, offsetof(type, name), 0, sizeof(element))
#define GLOBAL(name, element) tell_object(#name, #element, &(name), sizeof(name), sizeof(element))
/* Memory is never freed, so an address has one type for the whole run. */
#define NEW(type, count) ((type *)allocate(#type, sizeof(type) * (count), sizeof(type)))
#define NEW_WITH_TAIL(type, extra) \
	((type *)allocate(#type, sizeof(type) + (extra), sizeof(type) + (extra)))

static void tell_member(const char *type, const char *name, const char *element, size_t offset,
			size_t size, size_t element_size)
{
	printf("member\t%s\t%s\t%s\t%zu\t%zu\t%zu\n", type, name, element, offset, size,
	       element_size);
}

static void tell_object(const char *name, const char *type, const volatile void *address,
			size_t size, size_t element_size)
{
	printf("object\t%s\t%s\t%zu\t%zu\t%zu\n", name, type, (size_t)address, size, element_size);
}

static struct {
	const char *type;
	void *address;
	size_t size, element_size;
} blocks[4096];
static size_t block_count;

KEEP static void *allocate(const char *type, size_t size, size_t element_size)
{
	void *address = calloc(1, size);

	if (!address || block_count == sizeof(blocks) / sizeof(blocks[0]))
		abort();
	blocks[block_count].type = type;
	blocks[block_count].address = address;
	blocks[block_count].size = size;
	blocks[block_count++].element_size = element_size;
	return address;
}

static void tell_heap(void)
{
	for (size_t i = 0; i < block_count; i++)
		tell_object("", blocks[i].type, blocks[i].address, blocks[i].size,
			    blocks[i].element_size);
}

#endif
