#include "analysis/stacks/quirks.h"

#include "symbols/forms.h"

/* Go's linker adds this to the names of assembly functions. Its runtime's own table does not. */
#define GO_SUFFIX ".abi0"

static const struct {
	const char *name;
	enum quirk quirk;
} known[] = {
	{ "setjmp", QUIRK_SETJMP },
	{ "_setjmp", QUIRK_SETJMP },
	{ "sigsetjmp", QUIRK_SETJMP },
	{ "__sigsetjmp", QUIRK_SETJMP },
	{ "_Unwind_Resume", QUIRK_RETHROWS },
	{ "execve", QUIRK_EXEC },
	{ "__execve", QUIRK_EXEC },
	{ "execveat", QUIRK_EXEC },
	{ "setcontext", QUIRK_SWITCH },
	{ "__setcontext", QUIRK_SWITCH },
	{ "swapcontext", QUIRK_SWAP },
	{ "__swapcontext", QUIRK_SWAP },
	{ "jump_fcontext", QUIRK_SWAP_BY_RETURN },
	{ "gogo", QUIRK_SWITCH },
	{ "runtime.gogo", QUIRK_SWITCH },
	{ "runtime.mcall", QUIRK_YIELDS },
	{ "runtime.morestack", QUIRK_GROWS_STACK },
	{ "runtime.goschedImpl", QUIRK_DESCHEDULES },
	{ "runtime.preemptPark", QUIRK_DESCHEDULES },
	{ "runtime.asyncPreempt", QUIRK_PREEMPTS },
	{ "runtime.goexit1", QUIRK_NEVER_RESUMES },
	{ "runtime.gopanic", QUIRK_NEVER_RESUMES },
	{ "runtime.(*_panic).nextDefer", QUIRK_NEVER_RESUMES },
	{ "Deoptimization::unpack_frames", QUIRK_TAKES_OVER },
	{ "OptoRuntime::handle_exception_C", QUIRK_TAKES_OVER },
	{ "Runtime1::exception_handler_for_pc", QUIRK_TAKES_OVER },
};

/* The kernel makes a function return to one of these, which returns in its stead. */
static const char *const hooks[] = { "return_to_handler", "__kretprobe_trampoline" };

/*
 * LuaJIT is usually stripped, so its exit handler is known by how it begins to save all registers:
 * sub sp, sp, #512; stp d0, d1, [sp]; stp x0, x1, [sp, #256].
 */
static const uint32_t trace_exit[] = { 0xd10803ff, 0x6d0007e0, 0xa91007e0 };

/* V8 sets the link register just before it returns. */
#define ADR_X30_MASK 0x9f00001f
#define ADR_X30 0x1000001e

static enum quirk quirk_of_name(const char *name, size_t length)
{
	if (length > strlen(GO_SUFFIX) && strcmp(name + length - strlen(GO_SUFFIX), GO_SUFFIX) == 0)
		length -= strlen(GO_SUFFIX);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (strncmp(name, known[i].name, length) == 0 && !known[i].name[length])
			return known[i].quirk;
	return QUIRK_NONE;
}

unsigned traits_of_function(const struct code *code, const char *name)
{
	unsigned traits = code_is_generated(code) ? TRAIT_GENERATED : 0;
	size_t length = name ? strcspn(name, "@") : 0;

	if (!name)
		return traits | TRAIT_UNNAMED;
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		traits |= strcmp(name, hooks[i]) == 0 ? TRAIT_STUB : 0;
	traits |= quirk_of_name(name, length) << QUIRK_SHIFT;
	if (!symbol_is_plt_entry(name))
		return traits;
	/* The jump of a PLT entry is no switch. */
	return switches_stacks(traits) ? TRAIT_STUB : traits | TRAIT_STUB;
}

static bool follows_call(const struct block *block, const struct code_span *span)
{
	struct insn insn;

	return block->offset - span->start >= 4 &&
	       isa_decode(ISA_A64, 0, span->bytes + (block->offset - span->start - 4), 4, 0,
			  &insn) &&
	       insn.flags & INSN_CALL;
}

static bool is_entry_point(const struct block *block)
{
	uint64_t address;

	return code_link_address(block->code, block->offset, &address) &&
	       address == code_entry_point(block->code);
}

enum quirk quirk_of_block(const struct block *block, unsigned traits)
{
	struct code_span span;

	if (traits & (TRAIT_AT_START | TRAIT_UNNAMED) && is_entry_point(block))
		return QUIRK_ENTRY_POINT;
	if (block->isa != ISA_A64 || code_span_at(block->code, block->offset, &span) != GAP_NONE)
		return QUIRK_NONE;
	if (span.end - block->offset >= sizeof(trace_exit) &&
	    memcmp(span.bytes + (block->offset - span.start), trace_exit, sizeof(trace_exit)) == 0)
		return QUIRK_TRACE_EXIT;
	return traits & TRAIT_GENERATED && !follows_call(block, &span) ? QUIRK_AFTER_NO_CALL :
									 QUIRK_NONE;
}

bool return_is_jump(const struct block *block, enum quirk quirk)
{
	uint64_t before = block->offset + block->size_bytes - 8;
	struct code_span span;

	return quirk == QUIRK_SWAP_BY_RETURN ||
	       (block->isa == ISA_A64 && block->size_bytes >= 8 &&
		code_span_at(block->code, before, &span) == GAP_NONE && span.end - before >= 4 &&
		(load_u32(span.bytes + (before - span.start)) & ADR_X30_MASK) == ADR_X30);
}
