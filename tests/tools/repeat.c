/*
 * The sightline command, run many times in one process, which makes sweeps cheap under the
 * sanitizers. It is linked with --wrap for main() and for each function that allocates.
 *
 * Standard input is a SOCK_SEQPACKET socket. A request is words that each end with a NUL:
 * the number of the allocation that is to fail (0 for none), then the command's arguments.
 * The reply is "STATUS ALLOCATIONS PEAK_KIB". A signal is a negative status.
 */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

#define STATUS_LEAKED 98
#define CPU_SECONDS 10
/* A run that is blocked uses no CPU time. */
#define WALL_SECONDS 120
#define OUTPUT_MAX_BYTES ((rlim_t)1 << 30)
#define WORDS_MAX 64

/* Shared with the parent, which answers for a run that ends the process. */
static struct progress {
	atomic_long allocations;
	bool is_running;
} * progress;
static long failing;
static atomic_long mapped_pages;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));
int __lsan_do_recoverable_leak_check(void) __attribute__((weak));

static bool fails(void)
{
	if (!progress || ++progress->allocations != failing)
		return false;
	errno = ENOMEM;
	return true;
}

#define WRAPPER(type, name, parameters) \
	type __real_##name parameters;  \
	type __wrap_##name parameters;  \
	type __wrap_##name parameters

#define FALLIBLE(type, name, failure, parameters, arguments)          \
	WRAPPER(type, name, parameters)                               \
	{                                                             \
		return fails() ? (failure) : __real_##name arguments; \
	}

FALLIBLE(void *, malloc, NULL, (size_t size), (size))
FALLIBLE(void *, calloc, NULL, (size_t count, size_t size), (count, size))
FALLIBLE(void *, realloc, NULL, (void *old, size_t size), (old, size))
FALLIBLE(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
FALLIBLE(void *, aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size))
FALLIBLE(void *, strdup, NULL, (const char *text), (text))
FALLIBLE(void *, strndup, NULL, (const char *text, size_t size), (text, size))
FALLIBLE(int, vasprintf, -1, (char **ret, const char *format, va_list args), (ret, format, args))
FALLIBLE(void *, fdopen, NULL, (int fd, const char *mode), (fd, mode))
FALLIBLE(void *, opendir, NULL, (const char *path), (path))
FALLIBLE(void *, ZSTD_createCCtx, NULL, (void), ())
FALLIBLE(void *, ZSTD_createDCtx, NULL, (void), ())
FALLIBLE(void *, ZSTD_createDStream, NULL, (void), ())
FALLIBLE(int, pthread_create, EAGAIN,
	 (pthread_t * ret, const pthread_attr_t *attributes, void *(*run)(void *), void *context),
	 (ret, attributes, run, context))

WRAPPER(int, asprintf, (char **ret, const char *format, ...))
{
	va_list args;
	int length;

	va_start(args, format);
	length = __wrap_vasprintf(ret, format, args);
	va_end(args);
	return length;
}

static long pages_in(size_t size_bytes)
{
	return (long)((size_bytes + (size_t)getpagesize() - 1) / (size_t)getpagesize());
}

WRAPPER(void *, mmap64, (void *at, size_t size, int protection, int flags, int fd, off_t offset))
{
	at = fails() ? MAP_FAILED : __real_mmap64(at, size, protection, flags, fd, offset);
	mapped_pages += at == MAP_FAILED ? 0 : pages_in(size);
	return at;
}

WRAPPER(void *, mremap, (void *at, size_t old_size, size_t size, int flags))
{
	at = __real_mremap(at, old_size, size, flags);
	mapped_pages += at == MAP_FAILED ? 0 : pages_in(size) - pages_in(old_size);
	return at;
}

WRAPPER(int, munmap, (void *at, size_t size))
{
	mapped_pages -= pages_in(size);
	return __real_munmap(at, size);
}

int __real_main(int argc, char **argv);

struct holdings {
	size_t heap_bytes;
	long pages;
	int free_fd;
};

static struct holdings count_holdings(void)
{
	struct holdings now = { .pages = mapped_pages, .free_fd = dup(STDIN_FILENO) };

	close(now.free_fd);
	if (__sanitizer_get_current_allocated_bytes)
		now.heap_bytes = __sanitizer_get_current_allocated_bytes();
	return now;
}

static bool has_leaked(struct holdings before)
{
	struct holdings now = count_holdings();

	if (now.pages != before.pages || now.free_fd != before.free_fd) {
		fprintf(stderr, "%ld mapped pages and %d descriptors are left\n",
			now.pages - before.pages, now.free_fd - before.free_fd);
		return true;
	}
	/* Libraries keep some memory for good, so growth is only a reason to look. */
	return now.heap_bytes > before.heap_bytes && __lsan_do_recoverable_leak_check &&
	       __lsan_do_recoverable_leak_check();
}

static void reply(int status, const struct rusage *usage)
{
	progress->is_running = false;
	dprintf(STDIN_FILENO, "%d %ld %ld", status, (long)progress->allocations, usage->ru_maxrss);
}

static void set_timers(long cpu_seconds, unsigned wall_seconds)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = cpu_seconds }, NULL);
	alarm(wall_seconds);
}

static bool serve_request(void)
{
	char request[1 << 14], *words[WORDS_MAX + 1] = { 0 };
	ssize_t size_bytes = recv(STDIN_FILENO, request, sizeof(request), 0);
	struct holdings before = count_holdings();
	struct rusage usage;
	int count = 0, status;

	if (size_bytes <= 0 || request[size_bytes - 1])
		return false;
	for (char *at = request; at < request + size_bytes && count < WORDS_MAX;
	     at += strlen(at) + 1)
		words[count++] = at;
	failing = strtol(request, NULL, 10);
	progress->allocations = 0;
	progress->is_running = true;
	set_timers(CPU_SECONDS, WALL_SECONDS);
	status = __real_main(count, words);
	set_timers(0, 0);
	if (has_leaked(before))
		_exit(STATUS_LEAKED);
	getrusage(RUSAGE_SELF, &usage);
	reply(status, &usage);
	return true;
}

int __wrap_main(void);
int __wrap_main(void)
{
	struct rusage usage;
	int status;

	progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	if (progress == MAP_FAILED)
		return 1;
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ OUTPUT_MAX_BYTES, OUTPUT_MAX_BYTES });
	for (;;) {
		pid_t child = fork();

		if (!child) {
			while (serve_request())
				;
			_exit(0);
		}
		if (child < 0 || wait4(child, &status, 0, &usage) < 0)
			return 1;
		if (!progress->is_running)
			return 0;
		reply(WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), &usage);
	}
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
