/* The parts of the HTML report, each a member of the JSON object that its page draws. */
#ifndef EXPORT_HTML_H
#define EXPORT_HTML_H

#include "export/frames.h"
#include "export/json.h"

/* Each writes nothing if the recording has nothing of the kind. */
struct sl_error *html_source(struct export_job *job, struct json *json);
struct sl_error *html_layouts(struct export_job *job, struct json *json);
struct sl_error *html_irqs(struct export_job *job, struct json *json);

#endif
