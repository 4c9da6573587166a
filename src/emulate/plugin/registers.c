/*
 * Reading the guest's registers. Before 9.0, QEMU gives a plugin none, and since then only in a
 * block's callback. But at a system call we know seven of them, and the emulator's frames on our
 * own stack point to the structure that holds all.
 */
#include "emulate/plugin/plugin.h"
#include "emulate/plugin/qemu_api.h"

/* In QEMU's CPU state, the 64-bit registers follow sixteen 32-bit ones. */
#define REGISTERS_AT 64
#define SEARCH_WORDS 256
#define SEARCHES_MAX 16

static const struct {
	const char *name;
	unsigned number;
} wanted[] = { { "x0", 0 }, { "x30", LINK_REGISTER }, { "sp", STACK_POINTER } };

/* Every thread has the same handles. */
static pthread_once_t handles_once = PTHREAD_ONCE_INIT;
static struct qemu_register *handles[ARRAY_SIZE(wanted)];
static size_t handle_count;

static bool holds_arguments(const uint8_t *state, uint64_t syscall_number)
{
	uint64_t x[9];

	return state && peek(state + REGISTERS_AT, x, sizeof(x)) && x[8] == syscall_number &&
	       !memcmp(x, self.args, sizeof(self.args));
}

NOINLINE void registers_find(uint64_t syscall_number)
{
	const uint8_t *candidate = NULL;

	if (self.registers || self.register_searches++ >= SEARCHES_MAX)
		return;
	/* Puts the callers' registers on the stack too. */
	__builtin_unwind_init();
	const uint8_t *const *stack = &candidate;

	for (unsigned i = 1; i < SEARCH_WORDS; i++) {
		if (peek(stack + i, (void *)&candidate, sizeof(candidate)) &&
		    holds_arguments(candidate, syscall_number)) {
			self.registers = (const uint64_t *)(candidate + REGISTERS_AT);
			return;
		}
	}
}

static void find_handles(void)
{
	const struct glib_array *list = qemu_plugin_get_registers();
	const struct qemu_register_name *names = list->items;

	for (unsigned i = 0; i < list->count; i++) {
		if (handle_count < ARRAY_SIZE(wanted) &&
		    !strcmp(names[i].name, wanted[handle_count].name))
			handles[handle_count++] = names[i].handle;
	}
}

bool registers_read(uint64_t x[static 32])
{
	if (!qemu_plugin_read_register)
		return self.registers && memcpy(x, self.registers, 32 * sizeof(*x));
	struct glib_array *bytes = g_byte_array_sized_new(ARRAY_SIZE(wanted) * sizeof(*x));

	pthread_once(&handles_once, find_handles);
	for (size_t i = 0; i < handle_count; i++) {
		bytes->count = 0;
		qemu_plugin_read_register(handles[i], bytes);
		x[wanted[i].number] = load_u64(bytes->items);
	}
	g_byte_array_unref(bytes);
	return handle_count == ARRAY_SIZE(wanted);
}
