/*
 * Prints the inferred interrupt state of all kernel code in a recording, in order, for
 * tests to compare with an emulator's own. A line is CPU, ADDRESS, INSTRUCTIONS and
 * one of on, off or unknown; or CPU and "refuted".
 */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/masking.h"
#include "api/recording.h"

static bool print_run(void *context, size_t source, const struct leg_run *run)
{
	static const char *const names[] = {
		[IRQS_UNKNOWN] = "unknown", [IRQS_ON] = "on", [IRQS_OFF] = "off"
	};
	const struct recording *recording = context;

	printf("%d %" PRIx64 " %u %s\n", recording->sources.items[source].cpu, run->address,
	       run->leg->block.instructions, names[run->state]);
	return true;
}

static bool print_change(void *context, size_t source, const struct irq_change *change)
{
	const struct recording *recording = context;

	if (change->cause == CAUSE_REFUTED)
		printf("%d refuted\n", recording->sources.items[source].cpu);
	return true;
}

static struct sl_error *print_states(struct sl_recording *handle)
{
	struct legs legs = { .debug = handle->debug };
	struct masking_options options = { .run = &handle->run,
					   .legs = &legs,
					   .visitor = { print_run, print_change,
							&handle->recording } };
	struct replay *replay = NULL;
	struct sl_error *error = replay_create(&handle->run, REPLAY_BY_TIME, &replay);

	if (!error)
		error = masking_follow(&options, replay);
	if (!error && options.uses_priority)
		error = error_create(SL_ERROR_UNSUPPORTED, "the kernel masks by priority");
	replay_destroy(replay);
	legs_deinit(&legs);
	return error;
}

int main(int count, char **arguments)
{
	struct sl_recording *handle = NULL;
	struct sl_error *error;

	if (count != 2) {
		fputs("usage: irq_states RECORDING\n", stderr);
		return 2;
	}
	error = sl_recording_open(arguments[1], NULL, &handle);
	if (!error)
		error = print_states(handle);
	sl_recording_close(handle);
	if (!error)
		return 0;
	fprintf(stderr, "%s\n", sl_error_message(error));
	sl_error_destroy(error);
	return 1;
}
