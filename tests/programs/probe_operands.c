/* Probes whose notes are written by hand, for operands that compilers seldom choose. */
#include <stdint.h>

#define SITE(name, arguments)                                \
	"1: nop\n"                                           \
	".pushsection .note.stapsdt, \"\", \"note\"\n"       \
	".balign 4\n"                                        \
	".4byte 8, 3f - 2f, 3\n"                             \
	".asciz \"stapsdt\"\n"                               \
	"2: .8byte 1b, 0, 0\n"                               \
	".asciz \"hand\", \"" name "\", \"" arguments "\"\n" \
	"3: .balign 4\n"                                     \
	".popsection\n"

void fire(const int8_t *middle);

/* clang-format off */
#ifdef __aarch64__
__asm__(".text\n.type fire, %function\nfire:\n"
	"stp x29, x30, [sp, #-128]!\n"
	"mov x1, #-44\nstr x1, [sp, #112]\n"
	"mov x1, #2\nmov x2, #0xffffffff\nmov x3, x0\n"
	SITE("indexed", "-1@[x0, x1] -1@[x0, x1, lsl 1] -1@[x0, w2, sxtw 2] -1@[x0, #-1] 8@[x1]")
	"mov x0, #11\nmov x29, #29\nmov x30, #30\nfmov d0, #1.0\n"
	SITE("registers", "8@x0 8@x29 8@x30 -8@[sp, 112] 4@w2 8@xzr 4f@1.5e+0")
	SITE("vector", "8@x29 -8@v0 8@x30")
	SITE("garbage", "-8@[sp, 112] -1@[x3] 8@x0 )]garbage 8@x29")
	"ldp x29, x30, [sp], #128\nret\n");
#else
__asm__(".text\n.type fire, @function\nfire:\n"
	"push %rbp\nlea 82(%rdi), %rbp\nmov $2, %eax\nmovq $-44, -48(%rsp)\n"
	SITE("indexed", "1@-96(%rbp,%rax,8) -1@(%rdi,%rax,2) -1@-6(%rdi,%rax) -1@-1(%rdi) 8@(%rax)")
	"mov $0x1e0b, %eax\nmov $29, %r9d\nmov $30, %r11d\nmov $-1, %rdx\nmovq %rdx, %xmm0\n"
	SITE("registers", "1@%al 8@%r9 1@%ah -8@-48(%rsp) 4@%edx 8@$0 4f@$0x3fc00000")
	SITE("vector", "8@%r9 8@%xmm0 8@%r11")
	SITE("garbage", "-8@-48(%rsp) -1@(%rdi) 1@%al )]garbage 8@%r9")
	"pop %rbp\nret\n");
#endif
/* clang-format on */

int main(void)
{
	static const int8_t bytes[] = { -40, -30, -20, -10, 5, 10, 20, 30, 40 };

	fire(bytes + 4);
	return 0;
}
