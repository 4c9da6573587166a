#include "os/sysfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define ATTRIBUTE_BYTES 4096
#define READ_BYTES 65536

/* Declares @path, from the arguments of the function that it is in. Too long a one is empty. */
#define FORMAT_PATH(path, format)                                \
	char path[PATH_MAX];                                     \
	va_list args;                                            \
	va_start(args, format);                                  \
	if (vsnprintf(path, PATH_MAX, format, args) >= PATH_MAX) \
		path[0] = '\0';                                  \
	va_end(args)

static bool read_text(const char *path, char *ret, size_t size_bytes)
{
	char bytes[ATTRIBUTE_BYTES];
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return false;
	ssize_t length = read(fd, bytes, sizeof(bytes));

	close(fd);
	if (length < 0)
		return false;
	while (length && isspace((unsigned char)bytes[length - 1]))
		length--;
	snprintf(ret, size_bytes, "%.*s", (int)length, bytes);
	return true;
}

bool sysfs_text(char *ret, size_t size_bytes, const char *format, ...)
{
	FORMAT_PATH(path, format);
	return read_text(path, ret, size_bytes);
}

bool sysfs_number(uint64_t *ret, const char *format, ...)
{
	char text[32], *end;

	FORMAT_PATH(path, format);
	if (!read_text(path, text, sizeof(text)))
		return false;
	uint64_t value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);

	if (end == text || *end)
		return false;
	*ret = value;
	return true;
}

bool sysfs_cpus(struct cpu_set *ret, const char *format, ...)
{
	char text[ATTRIBUTE_BYTES];

	FORMAT_PATH(path, format);
	return read_text(path, text, sizeof(text)) && cpu_set_parse(text, ret);
}

bool sysfs_contents(char_vec *ret, const char *format, ...)
{
	ssize_t length = -1;

	FORMAT_PATH(path, format);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	ret->count = 0;
	if (fd < 0)
		return false;
	while (length && vec_reserve(ret, READ_BYTES + 1)) {
		length = read(fd, ret->items + ret->count, READ_BYTES);
		if (length < 0 && errno != EINTR)
			break;
		ret->count += MAX(length, 0);
		ret->items[ret->count] = '\0';
	}
	close(fd);
	return !length;
}

bool sysfs_exists(const char *format, ...)
{
	FORMAT_PATH(path, format);
	return !access(path, F_OK);
}

const char *sysfs_link_name(struct arena *arena, const char *format, ...)
{
	char target[PATH_MAX];

	FORMAT_PATH(path, format);
	ssize_t length = readlink(path, target, sizeof(target) - 1);

	if (length <= 0)
		return NULL;
	target[length] = '\0';
	return arena_format(arena, "%s", basename(target));
}

static int compare_names(const void *left, const void *right)
{
	return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

bool sysfs_list(struct arena *arena, name_list *ret, const char *format, ...)
{
	bool fits = true;

	FORMAT_PATH(path, format);
	DIR *folder = opendir(path);

	if (!folder)
		return errno != ENOMEM;
	for (const struct dirent *entry; fits && (entry = readdir(folder));) {
		if (entry->d_name[0] == '.')
			continue;
		const char *name = arena_format(arena, "%s", entry->d_name);

		fits = name && vec_push(ret, name);
	}
	closedir(folder);
	vec_sort(ret, compare_names);
	return fits;
}

static bool take_cpu(const char **at, unsigned long *ret)
{
	char *end;

	if (!isdigit((unsigned char)**at))
		return false;
	*ret = strtoul(*at, &end, 10);
	*at = end;
	return *ret < CPUS_MAX;
}

bool cpu_set_parse(const char *text, struct cpu_set *ret)
{
	struct cpu_set set = { 0 };

	for (const char *at = text;; at++) {
		unsigned long first, last;

		if (!take_cpu(&at, &first))
			return false;
		last = first;
		if (*at == '-') {
			at++;
			if (!take_cpu(&at, &last) || last < first)
				return false;
		}
		while (first <= last)
			cpu_set_add(&set, first++);
		if (!*at)
			break;
		if (*at != ',')
			return false;
	}
	*ret = set;
	return true;
}

const char *cpu_set_text(const struct cpu_set *set, struct arena *arena)
{
	char *text = arena_alloc(arena, cpu_set_count(set) * sizeof("8191,") + 1), *at = text;

	if (!text)
		return NULL;
	for_each_cpu(cpu, set) {
		if (!cpu_set_has(set, cpu - 1))
			at += sprintf(at, "%s%u", at == text ? "" : ",", cpu);
		else if (!cpu_set_has(set, cpu + 1))
			at += sprintf(at, "-%u", cpu);
	}
	return text;
}

unsigned cpu_set_next(const struct cpu_set *set, unsigned cpu)
{
	for (; cpu < CPUS_MAX; cpu = (cpu | 63) + 1) {
		uint64_t rest = set->words[cpu / 64] >> cpu % 64;

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return CPUS_MAX;
}

unsigned cpu_set_count(const struct cpu_set *set)
{
	unsigned count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		count += __builtin_popcountll(set->words[i]);
	return count;
}

void cpu_set_intersect(struct cpu_set *set, const struct cpu_set *other)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		set->words[i] &= other->words[i];
}
