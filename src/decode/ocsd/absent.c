/* The back end of a build without libopencsd. */
#include "base/error.h"
#include "decode/ocsd/ocsd.h"

static struct sl_error *refuse(const struct trace_source *source)
{
	return error_create(SL_ERROR_UNSUPPORTED,
			    "%s: this build has no libopencsd to decode %s trace with; install "
			    "libopencsd-dev and build again with -Dopencsd=enabled",
			    source->name, protocol_name(source->protocol));
}

struct sl_error *ocsd_decoder_create(const struct trace_source *source,
				     UNUSED struct walker *walker, UNUSED struct decoder **ret)
{
	return refuse(source);
}

struct sl_error *ocsd_lister_create(const struct trace_source *source, UNUSED packet_visitor visit,
				    UNUSED void *context, UNUSED struct decoder **ret)
{
	return refuse(source);
}
