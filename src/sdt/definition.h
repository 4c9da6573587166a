/* A site as a line for the kernel's uprobe_events. */
#ifndef SDT_DEFINITION_H
#define SDT_DEFINITION_H

#include "sdt/notes.h"

/*
 * @earlier is how many sites of that name have been defined. Arguments that the
 * kernel cannot fetch are named in a comment. NULL when memory runs out.
 */
const char *sdt_definition(enum sdt_arch arch, const struct sdt_site *site, const char *path,
			   unsigned earlier, struct arena *arena);
/* A copy of @name with an underscore for all that an event's name cannot hold, or NULL. */
char *sdt_identifier(const char *name, struct arena *arena);
/* Whether a shell's @pattern fits a name as its note spells it, or as its @identifier. */
bool sdt_name_matches(const char *pattern, const char *name, const char *identifier);

#endif
