#include "analysis/syscalls.h"

#define SVC_0 0xd4000001
/* MOVZ to w8 or x8, with no shift. */
#define MOVE_TO_X8 0x52800008
#define MOVE_TO_X8_MASK 0x7fe0001f

/* arm64 has the generic numbers, which this header of Linux lists for whoever defines __SYSCALL. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define __ARCH_WANT_RENAMEAT
#define __ARCH_WANT_NEW_STAT
#define __ARCH_WANT_SET_GET_RLIMIT
#define __ARCH_WANT_SYS_CLONE3
#define __ARCH_WANT_MEMFD_SECRET
#undef __SYSCALL
#define __SYSCALL(number, function) [number] = #function,
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const char *const functions[] = {
#include <asm-generic/unistd.h>
};

/* It errs on the safe side: a field that could name a register may hold anything else. */
static bool may_write_x8(uint32_t word)
{
	return bit_field(word, 4, 0) == 8 ||
	       ((word & 0x0a000000) == 0x08000000 &&
		(bit_field(word, 9, 5) == 8 || bit_field(word, 14, 10) == 8 ||
		 bit_field(word, 20, 16) == 8));
}

const char *syscall_function(struct code *code, uint64_t start, uint64_t end)
{
	struct code_span span;

	if (end - start < 8 || code_span_at(code, start, &span) != GAP_NONE || span.end < end ||
	    load_u32(span.bytes + (end - 4 - span.start)) != SVC_0)
		return NULL;
	for (uint64_t at = end - 4; at >= start + 4; at -= 4) {
		uint32_t word = load_u32(span.bytes + (at - 4 - span.start));
		uint32_t number = bit_field(word, 20, 5);

		if ((word & MOVE_TO_X8_MASK) == MOVE_TO_X8)
			return number < ARRAY_SIZE(functions) && functions[number] &&
					       strcmp(functions[number], "sys_ni_syscall") != 0 ?
				       functions[number] :
				       NULL;
		if (may_write_x8(word))
			break;
	}
	return NULL;
}
