/*
 * Which thread a fatal signal was for, and where it stood. The others die with it at any
 * instruction, and a jump to nowhere begins no block, so the rings alone tell neither.
 *
 * Later versions of QEMU run a plugin's exit callback in that thread. All that 7.2 does there is to
 * print a message, so standard error is made to pass through here.
 */
#include <stdio.h>

#include "emulate/plugin/plugin.h"
#include "emulate/plugin/qemu_api.h"

#define LAST_WORDS "qemu: uncaught target signal"

static void note_death(UNUSED uint64_t plugin, UNUSED void *data)
{
	if (!self.ring)
		return;
	self.ring->fatal_address =
		self.registers ? self.registers[PROGRAM_COUNTER] : NO_FATAL_ADDRESS;
	self.ring->is_fatal = true;
}

static ssize_t write_message(UNUSED void *cookie, const char *text, size_t size_bytes)
{
	if (size_bytes >= strlen(LAST_WORDS) && !memcmp(text, LAST_WORDS, strlen(LAST_WORDS)))
		note_death(0, NULL);
	ssize_t written = write(STDERR_FILENO, text, size_bytes);

	return MAX(written, 0);
}

bool death_watch(uint64_t plugin)
{
	FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_message });

	if (!stream)
		return false;
	setvbuf(stream, NULL, _IONBF, 0);
	stderr = stream;
	qemu_plugin_register_atexit_cb(plugin, note_death, NULL);
	return true;
}
