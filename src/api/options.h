/* Reading the caller's option structs, which may be older or newer than the library's. */
#ifndef API_OPTIONS_H
#define API_OPTIONS_H

#include "base/error.h"

/* Copies @given, which may be NULL, to @ret. Fields that it does not have are zero. */
struct sl_error *options_read(const void *given, size_t size_bytes, void *ret);

#endif
