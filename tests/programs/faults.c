/* Faults in the middle of blocks, in functions whose instruction counts are known. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define ROUNDS 10
#define PAGE_BYTES 4096
#define FUNCTION(name, body)                                                              \
	void name(void *address);                                                         \
	__asm__(".text\n.global " #name "\n.type " #name ", %function\n" #name ":\n" body \
		"\n.size " #name ", . - " #name)

/* The handler mends the fault, and all 6 run. */
FUNCTION(retried, "nop; ldr x1, [sp]; str x1, [x0]; ldr x1, [sp]; nop; ret");
/* The handler leaves by siglongjmp(), or there is none: 3 run. */
FUNCTION(abandoned, "nop; ldr x1, [sp]; nop; ldr x1, [x0]; ldr x1, [sp]; ret");
/* The handler steps over the two traps: 4 run. */
FUNCTION(skipped, "nop; brk #0; nop; udf #0; nop; ret");
/* Calls an address with no code: 2 run. */
FUNCTION(astray, "nop; br x0");

static sigjmp_buf escape;
static void *page;

static void on_fault(int number, siginfo_t *info, void *context)
{
	if (number != SIGSEGV)
		((ucontext_t *)context)->uc_mcontext.pc += 4;
	else if (info->si_addr == page)
		mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE);
	else
		siglongjmp(escape, 1);
}

static void survive(void (*function)(void *), void *address)
{
	if (!sigsetjmp(escape, 1))
		function(address);
}

static void survive_all(void)
{
	struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO };

	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGTRAP, &action, NULL);
	sigaction(SIGILL, &action, NULL);
	page = mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int i = 0; i < ROUNDS; i++) {
		mprotect(page, PAGE_BYTES, PROT_NONE);
		survive(retried, page);
		survive(abandoned, NULL);
		survive(skipped, NULL);
		survive(astray, NULL);
	}
	signal(SIGSEGV, SIG_DFL);
}

/* The argument says how to end: "crash", "kill", "hang" or, with none, well. */
int main(int argc, char **argv)
{
	const char *end = argc > 1 ? argv[1] : "";

	survive_all();
	if (!strcmp(end, "crash"))
		abandoned(NULL);
	if (!strcmp(end, "kill"))
		raise(SIGKILL);
	if (!strcmp(end, "hang")) {
		puts("ready");
		fflush(stdout);
		pause();
	}
	return 0;
}
