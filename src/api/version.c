#include "config.h"
#include "sightline.h"

const char *sl_version(void)
{
	return SIGHTLINE_VERSION;
}

const char *sl_features(void)
{
	return SIGHTLINE_FEATURES;
}
