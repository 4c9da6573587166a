/* The survey that settles the kernel's patched sites: see code/sites.h. */
#ifndef VERSIONS_SITES_H
#define VERSIONS_SITES_H

#include "code/sites.h"
#include "engine/run.h"

/* For code_store_set_surveyor(), with a struct run_options. It takes fragments side by side. */
bool survey_sites(void *options);

#endif
