/* The features of a perf.data: facts about the machine and the recorder, and build-ids. */
#ifndef FORMATS_PERF_FEATURES_H
#define FORMATS_PERF_FEATURES_H

#include "base/reader.h"
#include "formats/perf/format.h"
#include "recording/recording.h"

/* How the description of an emulated CPU begins. */
#define EMULATOR_CPUDESC "sightline emulator"

/* All zeros is empty. */
struct perf_features {
	/* Records are also in the files data.N. */
	bool has_parts;
	/* simpleperf decoded the trace while recording, and kept only the branches. */
	bool has_branch_list;
	struct build_id kernel_id;
	VEC(struct build_id) ids;
	/* By the address of the interned file name. */
	struct map id_of_name;
	/* In the order of the attributes. */
	VEC(const char *) event_names;
};

/* Ignores features that it has no use for. Leaves @body overrun if it is damaged. */
struct sl_error *perf_features_read(struct perf_features *features, uint64_t id,
				    struct reader *body, struct recording *recording);
/* False for those that only `info` shows, which recorders other than perf lay out as they like. */
bool perf_feature_bears_on_results(uint64_t id);
/* One entry of the build-id feature, or a BUILD_ID record. */
struct sl_error *perf_features_read_build_id(struct perf_features *features, uint16_t misc,
					     struct reader *body, struct recording *recording);
/* Gives each map event that has no build-id of its own the one listed for its file. */
void perf_features_identify_maps(const struct perf_features *features, struct recording *recording);
void perf_features_deinit(struct perf_features *features);

#endif
