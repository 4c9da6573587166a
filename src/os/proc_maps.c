#include "os/proc_maps.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static bool add_line(struct process_maps *maps, char *line)
{
	struct maps_line mapping;

	if (!maps_line_parse(line, &mapping) || mapping.path[0] != '/')
		return true;
	mapping.path = arena_copy(&maps->arena, mapping.path, strlen(mapping.path));
	return mapping.path && vec_push(&maps->list, mapping);
}

int process_maps_read(pid_t pid, struct process_maps *ret)
{
	char path[32], *line = NULL;
	size_t capacity = 0;
	bool fits = true;

	*ret = (struct process_maps){ .pid = pid };
	(void)snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	FILE *stream = fopen(path, "re");

	if (!stream)
		return errno;
	while (fits && getline(&line, &capacity, stream) > 0)
		fits = add_line(ret, line);
	free(line);
	(void)fclose(stream);
	return fits ? 0 : ENOMEM;
}

const char *process_maps_reach(struct process_maps *maps, const struct maps_line *mapping)
{
	/* This one still leads to a file that was deleted or replaced, but only for root. */
	const char *exact = arena_format(&maps->arena, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
					 maps->pid, mapping->start, mapping->end);

	if (exact && !access(exact, R_OK))
		return exact;
	return arena_format(&maps->arena, "/proc/%d/root%s", maps->pid, mapping->path);
}

void process_maps_deinit(struct process_maps *maps)
{
	vec_deinit(&maps->list);
	arena_deinit(&maps->arena);
}
