/*
 * Generated code that leaves its frames as JITs do. Each case runs TURNS times, so that a frame
 * that is left behind would show, and calls a function of its own name afterwards.
 */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define APART __attribute__((noipa))
#define TURNS 5

typedef void generated(void (*report)(void), void (*helper)(void), long turns);

__attribute__((visibility("hidden"))) extern const char template[], template_end[], interpreter[],
	trap[], deoptimised[], trace[];
void enter_vm(void (*report)(void), const void *trace, long turns);
void unpack_frames(void) __asm__("_ZN14Deoptimization13unpack_framesEP10JavaThreadi");

__asm__(".macro enter\n"
	"	stp x29, x30, [sp, #-48]!; stp x19, x20, [sp, #16]; str x21, [sp, #32]\n"
	"	mov x19, x0; mov x20, x1; mov x21, x2\n"
	".endm\n"
	".macro leave\n"
	"	ldr x21, [sp, #32]; ldp x19, x20, [sp, #16]; ldp x29, x30, [sp], #48; ret\n"
	".endm\n"
	".macro again\n"
	"	blr x19; subs x21, x21, #1; b.ne 1b; leave\n"
	".endm\n"

	".pushsection .rodata; .balign 4; template:\n"
	/* A JVM's interpreter calls by jumping, and is returned to. */
	"interpreter: enter\n"
	"1:	adr x30, 3f; adr x0, 2f; br x0\n"
	"2:	nop; nop; ret\n"
	"3:	again\n"
	/* A null check that faults, and whose handler skips an instruction. */
	"trap: enter\n"
	"1:	mov x0, #0; ldr x0, [x0]; nop; again\n"
	/* A stub that is called, and goes on in the frame of its caller. */
	"deoptimised: enter\n"
	"1:	bl 2f; brk #0\n"
	"2:	blr x20; adr x0, 3f; mov x30, x0; ret\n"
	"3:	again\n"
	/* LuaJIT's exit stubs. */
	"trace: bl 2f; brk #0\n"
	"2:	ldr x0, [sp, #40]; blr x0; brk #0\n"
	"template_end: .popsection\n"

	/* Its interpreter, which also returns to its own next instruction, as V8 does. */
	".pushsection .text; .type enter_vm, %function; enter_vm: enter\n"
	"	adr x0, .Lexit_handler; str x0, [sp, #40]\n"
	"1:	br x20\n"
	".Lexit_handler:\n"
	"	sub sp, sp, #512; stp d0, d1, [sp]; stp x0, x1, [sp, #256]; add sp, sp, #512\n"
	"	adr x30, 2f; ret\n"
	"2:	again\n"
	".size enter_vm, . - enter_vm; .popsection\n");

static volatile int sink;
static char *copy;

#define REPORTER(name)                       \
	APART static void after_##name(void) \
	{                                    \
		sink++;                      \
	}

REPORTER(interpreter)
REPORTER(trap)
REPORTER(deoptimised)
REPORTER(trace)

APART void unpack_frames(void)
{
	sink++;
}

static void skip(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	((ucontext_t *)context)->uc_mcontext.pc += 8;
}

static generated *copy_of(const char *label)
{
	return (generated *)(copy + (label - template));
}

int main(void)
{
	size_t size = (size_t)(template_end - template);

	copy = mmap(0, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	if (copy == MAP_FAILED)
		return 1;
	memcpy(copy, template, size);
	__builtin___clear_cache(copy, copy + size);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = skip, .sa_flags = SA_SIGINFO }, 0);
	copy_of(interpreter)(after_interpreter, 0, TURNS);
	copy_of(trap)(after_trap, 0, TURNS);
	copy_of(deoptimised)(after_deoptimised, unpack_frames, TURNS);
	enter_vm(after_trace, copy_of(trace), TURNS);
	return sink == 0;
}
