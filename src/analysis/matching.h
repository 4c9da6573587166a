/* Whether a name is the one that a user asked for, in any of the ways in which people write it. */
#ifndef ANALYSIS_MATCHING_H
#define ANALYSIS_MATCHING_H

#include "symbols/forms.h"

/* Whole components at the end of @path. */
bool path_matches(const char *path, const char *wanted);
/* The same, or a glob, or perf's name for the kernel or a module. */
bool dso_matches(const char *dso, const char *wanted);
/* With or without parameters, template arguments, a version and a compiler's suffix; or a glob. */
bool symbol_matches(const char *symbol, const char *wanted);

#endif
