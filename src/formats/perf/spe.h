/* What a perf.data says about its Arm SPE data. */
#ifndef FORMATS_PERF_SPE_H
#define FORMATS_PERF_SPE_H

#include "formats/perf/attrs.h"
#include "recording/recording.h"

/* Takes in the words of an AUXTRACE_INFO record. */
struct sl_error *perf_spe_read_info(struct reader *words, struct recording *recording);
/* Makes the recording's fragments its SPE data. Its sampled events are there by now. */
struct sl_error *perf_spe_finish(struct recording *recording);

#endif
