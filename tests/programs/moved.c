/*
 * Runs spin() in an unusual way. "copy" and "change" move it to anonymous memory at its own
 * address, as for huge pages, and "change" then alters it. "log" and "mislog" put it in a jitdump,
 * with its own bytes or with others.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_BYTES 65536
#define SPIN_BYTES 16
#define NOP 0xd503201f

/* It runs 3 * rounds + 1 instructions. */
void spin(long rounds);
asm(".pushsection alone, \"ax\"\n"
    ".balign 65536\n"
    ".type spin, %function\n"
    "spin: add x1, x1, 1\n"
    "subs x0, x0, 1\n"
    "b.ne spin\n"
    "ret\n"
    ".size spin, 16\n"
    ".balign 65536\n"
    ".popsection");

static int move(char *text, const uint32_t *words)
{
	if (mmap(text, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) != text)
		return 1;
	memcpy(text, words, SPIN_BYTES);
	__builtin___clear_cache(text, text + SPIN_BYTES);
	return mprotect(text, PAGE_BYTES, PROT_READ | PROT_EXEC);
}

static int announce(const char *text, const uint32_t *words)
{
	struct {
		uint32_t magic, version, header_bytes, machine, unused, pid;
		uint64_t opened, flags;
		uint32_t type, record_bytes;
		uint64_t time;
		uint32_t load_pid, tid;
		uint64_t vma, address, size_bytes, index;
		char name[8], code[SPIN_BYTES];
	} dump = { .magic = 0x4a695444,
		   .version = 1,
		   .header_bytes = 40,
		   .machine = 183,
		   .pid = getpid(),
		   .record_bytes = sizeof(dump) - 40,
		   .address = (uintptr_t)text,
		   .size_bytes = SPIN_BYTES,
		   .name = "Builtin" };
	char path[32];

	memcpy(dump.code, words, SPIN_BYTES);
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	int fd = open(path, O_CREAT | O_RDWR, 0600);

	return write(fd, &dump, sizeof(dump)) != sizeof(dump) ||
	       mmap(NULL, sizeof(dump), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED;
}

int main(int argc, char **argv)
{
	char *volatile text = (char *)spin;
	uint32_t words[SPIN_BYTES / 4];

	if (argc != 2)
		return 2;
	memcpy(words, text, SPIN_BYTES);
	if (!strcmp(argv[1], "change") || !strcmp(argv[1], "mislog"))
		words[0] = NOP;
	if (strstr(argv[1], "log") ? announce(text, words) : move(text, words))
		return 1;
	spin(10000);
	return 0;
}
