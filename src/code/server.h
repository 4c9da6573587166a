/*
 * Files by build-id from the debuginfod servers that DEBUGINFOD_URLS names. An archive asks
 * none, and has the files that were fetched when it was made. The caller holds the store's lock.
 */
#ifndef CODE_SERVER_H
#define CODE_SERVER_H

#include "code/search.h"

enum served {
	SERVED_EXECUTABLE,
	SERVED_DEBUG_FILE,
};

/* As the functions of search.h. A server may send any file, so @search must check it. */
bool search_server(const struct search *search, const struct build_id *id, enum served kind);
/* Why no server gave @id, if it was the last to be asked for, as ", and ..."; otherwise "". */
const char *server_remark(const struct code_store *store, const struct build_id *id);

#endif
