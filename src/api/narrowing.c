#include "engine/narrowing.h"

#include "api/recording.h"
#include "engine/sync_index.h"

void recording_drop_narrowing(struct sl_recording *handle)
{
	if (handle->narrowing)
		narrowing_deinit(handle->narrowing);
	free(handle->narrowing);
}

struct sl_error *recording_set_narrowing(struct sl_recording *handle, struct narrowing *narrowing)
{
	struct narrowing *kept = narrowing ? malloc(sizeof(*kept)) : NULL;
	/* What is narrowed is read whole. */
	struct sync_index *index =
		kept || !narrowing ? sync_index_create(&handle->run,
						       kept ? UINT64_MAX : SYNC_INDEX_SMALL_BYTES) :
				     NULL;

	if (!index) {
		free(kept);
		return error_no_memory();
	}
	if (kept) {
		*kept = *narrowing;
		*narrowing = (struct narrowing){ 0 };
	}
	sync_index_destroy(handle->index);
	recording_drop_narrowing(handle);
	handle->index = index;
	handle->run.skips_by = handle->run.skips_by ? index : NULL;
	handle->run.narrowing = handle->narrowing = kept;
	return NULL;
}
