#include "code/this_kernel.h"

#include <sys/utsname.h>

#include "os/sysfs.h"

static bool is_fact(const struct recording *recording, const char *name, const char *value)
{
	const char *fact = recording_fact(recording, name);

	return fact && !strcmp(fact, value);
}

static bool is_our_build(const struct build_id *id)
{
	char_vec notes = { 0 };
	bool found = sysfs_contents(&notes, "/sys/kernel/notes") &&
		     memmem(notes.items, notes.count, id->bytes, id->size_bytes);

	vec_deinit(&notes);
	return found;
}

bool had_our_vdso(const struct recording *recording)
{
	const struct build_id *kernel_id = NULL;
	struct utsname ours;

	vec_for_each(event, &recording->events) {
		const struct map_event *map = &event->map;

		if (event->kind != EVENT_MAP)
			continue;
		/* A process of another word size has another vDSO. */
		if (map->kind == MAP_KIND_VDSO && (map->start > UINT32_MAX) != (sizeof(long) == 8))
			return false;
		if (map->kind == MAP_KIND_KERNEL && map->build_id.size_bytes)
			kernel_id = &map->build_id;
	}
	if (recording->emulated || uname(&ours) || !is_fact(recording, "arch", ours.machine))
		return false;
	if (kernel_id)
		return is_our_build(kernel_id);
	return is_fact(recording, "kernel", ours.release) &&
	       is_fact(recording, "hostname", ours.nodename);
}
