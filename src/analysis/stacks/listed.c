#include "analysis/stacks/listed.h"

#include "analysis/filter.h"

#define PART ".part."

struct sl_error *listed_name_init(const char *text, struct listed_name *ret)
{
	struct sl_error *error = sl_filter_create(&ret->filter);

	ret->takes_parts = strstr(text, PART);
	return error ? error : sl_filter_add(ret->filter, SL_KEY_SYMBOL, text);
}

bool listed_functions_ask(struct listed_functions *listed, uint32_t function)
{
	struct functions *functions = listed->functions;
	struct keys keys = { 0 };
	bool answer;

	pthread_mutex_lock(&functions->lock);
	keys.dso = functions->list.items[function].dso;
	keys.symbol = functions->list.items[function].distinct;
	answer = function != MARKER_NOT_TRACED &&
		 (listed->name->takes_parts || !keys.symbol || !strstr(keys.symbol, PART)) &&
		 filter_passes_code(listed->name->filter, functions->debug, KEYS_OF_CODE, &keys);
	pthread_mutex_unlock(&functions->lock);
	if (vec_extend(&listed->answers, (size_t)function + 1))
		listed->answers.items[function] = 1 + answer;
	return answer;
}
