/* The commands of gdb's remote protocol. Whatever would change the program is refused. */
#ifndef REPLAY_STUB_H
#define REPLAY_STUB_H

#include "replay/run_control.h"
#include "replay/staging.h"

/* Serves one gdb, from where @control stands. */
struct sl_error *stub_serve(struct run_control *control, const struct staging *staging,
			    int input_fd, int output_fd);

#endif
