/*
 * jit COUNT [WORD...]: a JIT that compiles COUNT functions into a few slots, moves
 * some, and calls each. It prints how many instructions each name executed.
 *
 * WORD is one of:
 *   dump     write a jitdump
 *   flat     the functions have no branch but their return, so their trace is the same
 *   twins    they also have the same bytes
 *   sloppy   flush twice and buffer the jitdump, so that neither can be counted
 *   flip     keep the memory either writable or executable
 *   spread   never use an address again
 */
#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SLOTS 3
#define SLOT_WORDS 32
#define KINDS 5
#define MOVE_EVERY 4

#define ADD_ONE 0x91000400
#define SKIP_IF_ZERO 0xb4000040
#define RET 0xd65f03c0

static bool flat, twins, sloppy, flip;
static FILE *dump;
static uint32_t *cache;
static size_t cache_bytes;
static long executed[KINDS];

static bool has_word(char **words, const char *word)
{
	while (*words && strcmp(*words, word))
		words++;
	return *words;
}

static void open_dump(void)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), EM_AARCH64, 0, getpid() };
	char name[32];

	snprintf(name, sizeof(name), "jit-%d.dump", getpid());
	dump = fopen(name, "w+");
	if (!dump || !fwrite(header, sizeof(header), 1, dump) || fflush(dump) ||
	    mmap(0, sizeof(header), PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) ==
		    MAP_FAILED)
		exit(1);
}

/* The timestamps are 0: nothing may depend on them. */
static void log_record(uint32_t type, const uint64_t *fields, size_t count, const char *name,
		       const void *code, size_t code_bytes)
{
	size_t name_bytes = name ? strlen(name) + 1 : 0;
	uint32_t prefix[6] = { type,
			       sizeof(prefix) + 8 * count + name_bytes + code_bytes, [4] = getpid(),
			       gettid() };

	fwrite(prefix, sizeof(prefix), 1, dump);
	fwrite(fields, 8, count, dump);
	if (name) {
		fwrite(name, 1, name_bytes, dump);
		fwrite(code, 1, code_bytes, dump);
	}
	if (!sloppy)
		fflush(dump);
}

static void install(uint32_t *slot, const uint32_t *code, size_t size_bytes)
{
	if (flip)
		mprotect(cache, cache_bytes, PROT_READ | PROT_WRITE);
	memcpy(slot, code, size_bytes);
	if (flip)
		mprotect(cache, cache_bytes, PROT_READ | PROT_EXEC);
	for (int i = 0; i <= sloppy; i++)
		__builtin___clear_cache((char *)slot, (char *)slot + size_bytes);
}

/* Every instruction runs once, since the argument is never 0. */
static void call(uint32_t *slot, int kind, size_t words)
{
	((long (*)(long))slot)(1);
	executed[kind] += words;
}

static void compile_and_call(uint64_t index, uint32_t *slot, uint32_t *spare)
{
	uint32_t code[SLOT_WORDS];
	int kind = index % KINDS;
	size_t words = 0;
	char name[32];

	for (int i = 0; i <= (twins ? 0 : kind); i++) {
		if (!flat && !twins)
			code[words++] = SKIP_IF_ZERO;
		code[words++] = ADD_ONE;
	}
	code[words++] = RET;
	install(slot, code, 4 * words);
	snprintf(name, sizeof(name), "kind_%d", kind);
	if (dump)
		log_record(0, (uint64_t[]){ (uintptr_t)slot, (uintptr_t)slot, 4 * words, index }, 4,
			   name, code, 4 * words);
	call(slot, kind, words);
	if (index % MOVE_EVERY)
		return;
	install(spare, code, 4 * words);
	if (dump)
		log_record(1,
			   (uint64_t[]){ (uintptr_t)spare, (uintptr_t)slot, (uintptr_t)spare,
					 4 * words, index },
			   5, NULL, NULL, 0);
	call(spare, kind, words);
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 0;
	long slots = has_word(argv, "spread") ? count : SLOTS;

	flat = has_word(argv, "flat");
	twins = has_word(argv, "twins");
	sloppy = has_word(argv, "sloppy");
	flip = has_word(argv, "flip");
	if (has_word(argv, "dump"))
		open_dump();
	cache_bytes = 2 * slots * SLOT_WORDS * sizeof(*cache);
	cache = mmap(0, cache_bytes, PROT_READ | PROT_WRITE | PROT_EXEC,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (cache == MAP_FAILED)
		return 1;
	for (long i = 0; i < count; i++)
		compile_and_call(i, cache + i % slots * SLOT_WORDS,
				 cache + (slots + i % slots) * SLOT_WORDS);
	for (int kind = 0; kind < KINDS; kind++)
		printf("kind_%d %ld\n", kind, executed[kind]);
	return dump && fclose(dump);
}
