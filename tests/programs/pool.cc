// Four named threads answer requests, with one method whose name is long. One request is slow.
// The main thread is in a function that is hotter than any one of them. -DWORSE adds to that one.
#include <pthread.h>

#define KEEP __attribute__((noipa))
#define WORKERS 4
#define REQUESTS 40
#define SLOW_REQUEST 17

typedef struct {
	long mass, speed;
} particle_t;

template <typename T> struct Box {
	T content;
	long uses;
};

#define FIVE(name) name##0, name##1, name##2, name##3, name##4

struct connection {
	long FIVE(a), FIVE(b), FIVE(c), FIVE(d), FIVE(e);
	long sent;
	long FIVE(f);
	long received;
};

namespace a_company::storage_engine::write_ahead_log::detail
{
template <typename... T> struct a_rather_long_name_for_a_list_of_policies {
};

template <typename T> using twice = a_rather_long_name_for_a_list_of_policies<T, T>;

template <typename Policies> struct segmented_buffer_writer {
	KEEP static void advance(volatile particle_t *particle, int steps)
	{
		for (int i = 0; i < steps; i++)
			particle->speed = particle->speed + particle->mass;
	}
};

using writer = segmented_buffer_writer<twice<twice<twice<twice<int>>>>>;
} // namespace a_company::storage_engine::write_ahead_log::detail

using a_company::storage_engine::write_ahead_log::detail::writer;

static particle_t particles[WORKERS];
static Box<const char *> boxes[WORKERS];
static connection connections[WORKERS];

extern "C" {

KEEP void compact(volatile Box<const char *> *box)
{
	for (int i = 0; i < 1000; i++)
		box->uses = box->uses + 1;
}

KEEP void answer(long worker, int request)
{
	volatile connection *own = &connections[worker];

	writer::advance(&particles[worker], 200 + 10 * (int)worker);
	if (worker == 2 && request == SLOW_REQUEST)
		compact(&boxes[worker]);
	own->received = own->received + 1;
	own->sent = own->sent + 1;
}

KEEP void *serve(void *worker)
{
	const char name[] = { 'w', 'o', 'r', 'k', (char)('0' + (long)worker), 0 };

	pthread_setname_np(pthread_self(), name);
	for (int request = 0; request < REQUESTS; request++)
		answer((long)worker, request);
	return nullptr;
}

KEEP void tidy(void)
{
	for (int i = 0; i < 50000; i++) {
		asm volatile("nop");
#ifdef WORSE
		asm volatile("nop; nop");
#endif
	}
}
}

int main()
{
	pthread_t threads[WORKERS];

	for (long i = 0; i < WORKERS; i++)
		pthread_create(&threads[i], nullptr, serve, (void *)i);
	for (pthread_t thread : threads)
		pthread_join(thread, nullptr);
	tidy();
}
