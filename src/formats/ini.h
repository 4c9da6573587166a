/* The .ini files of a CoreSight snapshot. Section names and keys match in any letter case. */
#ifndef FORMATS_INI_H
#define FORMATS_INI_H

#include "base/arena.h"
#include "base/error.h"
#include "recording/vfs.h"

struct ini_entry {
	const char *key;
	const char *value;
	struct ini_entry *next;
};

struct ini_section {
	const char *name;
	/* The file that it is in, for messages. */
	const char *path;
	/* In file order. */
	struct ini_entry *entries;
	struct ini_section *next;
};

#define ini_for_each(entry, section)                                                       \
	for (const struct ini_entry *entry = (section) ? (section)->entries : NULL; entry; \
	     entry = entry->next)

/* Gives the file's first section, or NULL. Everything lives in @arena and points to @path. */
struct sl_error *ini_read(struct vfs *vfs, const char *path, struct arena *arena,
			  const struct ini_section **ret);
/* Reads "KEY=VALUE,KEY=VALUE" as one section. @name is for messages. */
struct sl_error *ini_read_list(const char *name, const char *list, struct arena *arena,
			       const struct ini_section **ret);

/* The first section called @name from @first on, or NULL. */
const struct ini_section *ini_section(const struct ini_section *first, const char *name);
/*
 * The value of @key, or NULL if it or @section is absent. A suffix in brackets,
 * as in "TRCIDR0(id:0x78)", is not part of a key.
 */
const char *ini_value(const struct ini_section *section, const char *key);
/* As ini_value(), but an absent or empty value is an error. */
struct sl_error *ini_require(const struct ini_section *section, const char *key, const char **ret);
/* Leaves @ret alone if the key is absent. */
struct sl_error *ini_number(const struct ini_section *section, const char *key, uint64_t *ret);
/* Whether the comma-separated @list holds @item, in any letter case. */
bool ini_list_has(const char *list, const char *item);
/* Decimal, or hexadecimal after "0x". False unless all of @text is a number that fits. */
bool ini_parse_number(const char *text, uint64_t *ret);
/* Where a file that a snapshot in @folder calls @name is. NULL when memory runs out. */
const char *ini_file_path(const struct vfs *vfs, const char *folder, const char *name,
			  struct arena *arena);

#endif
