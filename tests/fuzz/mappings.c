/*
 * Sanitizers know nothing of mapped memory, which is where every file is read from. The
 * linker sends the library's calls here, so that a read past the end of a mapping, a
 * mapping that is never given back and one out of all proportion are each found.
 */
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

#define MAPPED_MAX_BYTES ((size_t)1 << 30)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): others' names. */
__attribute__((weak)) void __asan_poison_memory_region(const volatile void *at, size_t size_bytes);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *at,
							 size_t size_bytes);
__typeof__(mmap) __real_mmap64, __wrap_mmap64;
__typeof__(munmap) __real_munmap, __wrap_munmap;
__typeof__(madvise) __real_madvise, __wrap_madvise;

static atomic_size_t mapped_bytes;

static size_t slack_bytes(size_t size_bytes)
{
	return -size_bytes % (size_t)getpagesize();
}

void *__wrap_mmap64(void *at, size_t size_bytes, int protection, int flags, int fd, off_t offset)
{
	char *bytes;

	REQUIRE(size_bytes < MAPPED_MAX_BYTES - mapped_bytes);
	bytes = __real_mmap64(at, size_bytes, protection, flags, fd, offset);
	if (bytes == MAP_FAILED || flags & MAP_FIXED)
		return bytes;
	mapped_bytes += size_bytes + slack_bytes(size_bytes);
	if (__asan_poison_memory_region)
		__asan_poison_memory_region(bytes + size_bytes, slack_bytes(size_bytes));
	return bytes;
}

int __wrap_munmap(void *at, size_t size_bytes)
{
	mapped_bytes -= size_bytes + slack_bytes(size_bytes);
	if (__asan_unpoison_memory_region)
		__asan_unpoison_memory_region((char *)at + size_bytes, slack_bytes(size_bytes));
	return __real_munmap(at, size_bytes);
}

/* Clearing a huge page would take longer than all the rest of a run. */
int __wrap_madvise(void *at, size_t size_bytes, int advice)
{
	return advice == MADV_HUGEPAGE ? 0 : __real_madvise(at, size_bytes, advice);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

size_t fuzz_mapped_bytes(void)
{
	return mapped_bytes;
}
