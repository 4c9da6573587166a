#include "api/options.h"

struct sl_error *options_read(const void *given, size_t size_bytes, void *ret)
{
	const uint8_t *bytes = given;
	size_t given_bytes;

	memset(ret, 0, size_bytes);
	if (!given)
		return NULL;
	memcpy(&given_bytes, given, sizeof(given_bytes));
	if (given_bytes < sizeof(given_bytes))
		return error_create(SL_ERROR_USAGE,
				    "an options struct has no size; set it to its sizeof");
	for (size_t i = size_bytes; i < given_bytes; i++)
		if (bytes[i])
			return error_create(
				SL_ERROR_UNSUPPORTED,
				"an option is set that libsightline %s does not have; use a newer one",
				sl_version());
	memcpy(ret, given, MIN(size_bytes, given_bytes));
	return NULL;
}
