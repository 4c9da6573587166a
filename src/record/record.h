/* Checks what is to be recorded, and chooses the recorder. */
#ifndef RECORD_RECORD_H
#define RECORD_RECORD_H

#include "sightline_record.h"

/* As sl_record(), with whole structs. It fills in the defaults of @options. */
struct sl_error *record_run(struct sl_record_options *options, struct sl_record_result *ret);

#endif
