/* libsightline: what an Arm Linux machine executed, from its trace. */
#ifndef SIGHTLINE_H
#define SIGHTLINE_H

#ifdef __cplusplus
extern "C" {
#endif

#define SL_API __attribute__((visibility("default")))

/*
 * A function that can fail returns an error object, or NULL on success, and
 * gives its result through its last parameter. The caller destroys the error.
 */
struct sl_error;

enum sl_error_kind {
	SL_ERROR_MEMORY = 1,
	/* The operating system refused something. */
	SL_ERROR_SYSTEM,
	/* The input is not what it should be, or is past a limit. */
	SL_ERROR_INPUT,
	/* The input is valid, but this build cannot do it. */
	SL_ERROR_UNSUPPORTED,
	/* The caller's options are wrong. */
	SL_ERROR_USAGE,
};

SL_API enum sl_error_kind sl_error_kind(const struct sl_error *error);
SL_API const char *sl_error_message(const struct sl_error *error);
SL_API void sl_error_destroy(struct sl_error *error);

#ifdef __cplusplus
}
#endif

#endif
