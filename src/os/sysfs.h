/* Reading the small text files of /sys and /proc. Each path is given as to printf(). */
#ifndef OS_SYSFS_H
#define OS_SYSFS_H

#include "base/arena.h"
#include "base/vec.h"

#define CPUS_MAX 8192
#define SYSFS_PMUS "/sys/bus/event_source/devices"
#define SYSFS_CPUS "/sys/devices/system/cpu"

struct cpu_set {
	uint64_t words[CPUS_MAX / 64];
};

typedef VEC(const char *) name_list;
typedef VEC(char) char_vec;

/* These three give false, and leave @ret alone, if the file cannot be read or holds something else.
 */
PRINTF_LIKE(3, 4) bool sysfs_text(char *ret, size_t size_bytes, const char *format, ...);
/* Decimal, or hexadecimal with 0x. -1 becomes all ones. */
PRINTF_LIKE(2, 3) bool sysfs_number(uint64_t *ret, const char *format, ...);
PRINTF_LIKE(2, 3) bool sysfs_cpus(struct cpu_set *ret, const char *format, ...);
/* Replaces @ret's items with all of a file, followed by a NUL that is not counted. */
PRINTF_LIKE(2, 3) bool sysfs_contents(char_vec *ret, const char *format, ...);
PRINTF_LIKE(1, 2) bool sysfs_exists(const char *format, ...);
/* The last part of a symbolic link's target; NULL if it is no link. */
PRINTF_LIKE(2, 3) const char *sysfs_link_name(struct arena *arena, const char *format, ...);
/* Appends a folder's names, with cpu2 before cpu10. False only when memory runs out. */
PRINTF_LIKE(3, 4) bool sysfs_list(struct arena *arena, name_list *ret, const char *format, ...);

/* From a list such as "0-3,8". */
bool cpu_set_parse(const char *text, struct cpu_set *ret);
/* The reverse. NULL when memory runs out. */
const char *cpu_set_text(const struct cpu_set *set, struct arena *arena);
/* The first member from @cpu on, or CPUS_MAX. */
unsigned cpu_set_next(const struct cpu_set *set, unsigned cpu);
unsigned cpu_set_count(const struct cpu_set *set);
void cpu_set_intersect(struct cpu_set *set, const struct cpu_set *other);

static inline bool cpu_set_has(const struct cpu_set *set, unsigned cpu)
{
	return cpu < CPUS_MAX && set->words[cpu / 64] >> cpu % 64 & 1;
}

static inline void cpu_set_add(struct cpu_set *set, unsigned cpu)
{
	set->words[cpu / 64] |= 1ULL << cpu % 64;
}

#define for_each_cpu(cpu, set) \
	for (unsigned cpu = cpu_set_next(set, 0); cpu < CPUS_MAX; cpu = cpu_set_next(set, cpu + 1))

#endif
