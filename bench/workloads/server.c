/*
 * Work for a kernel: clients ask a forking server over TCP on the loopback device, and each
 * connection ends with an exec. Run it only in a guest, whose loopback device is up.
 */
#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define CLIENTS 4
#define REQUESTS 40
#define MAX_REPLY_BYTES 4096

static char reply[MAX_REPLY_BYTES];

static void must(bool condition)
{
	if (!condition)
		abort();
}

static void wait_for_child(void)
{
	int status;

	must(wait(&status) > 0 && !status);
}

/* A request is the size of the reply that it wants. */
static void serve(int connection, const char *program)
{
	uint32_t size_bytes;

	while (recv(connection, &size_bytes, sizeof(size_bytes), MSG_WAITALL) > 0)
		must(write(connection, reply, size_bytes) == size_bytes);
	execl(program, program, "0", NULL);
	abort();
}

static void ask(const struct sockaddr_in *address, uint64_t *seed)
{
	int connection = socket(AF_INET, SOCK_STREAM, 0);

	must(!connect(connection, (const struct sockaddr *)address, sizeof(*address)));
	for (int i = 0; i < REQUESTS; i++) {
		uint32_t size_bytes = 1 + next_random(seed) % MAX_REPLY_BYTES;

		must(write(connection, &size_bytes, sizeof(size_bytes)) == sizeof(size_bytes));
		must(recv(connection, reply, size_bytes, MSG_WAITALL) == size_bytes);
	}
	close(connection);
}

/* usage: server ROUNDS, of one connection from each client */
int main(int argc, char **argv)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size_bytes = sizeof(address);
	long rounds = rounds_from(argc, argv);
	int listener;

	if (!rounds)
		return 0;
	listener = socket(AF_INET, SOCK_STREAM, 0);
	must(!bind(listener, (struct sockaddr *)&address, size_bytes) &&
	     !getsockname(listener, (struct sockaddr *)&address, &size_bytes) &&
	     !listen(listener, CLIENTS));
	for (uint64_t client = 0; client < CLIENTS; client++) {
		uint64_t seed = client;

		if (fork())
			continue;
		for (long i = 0; i < rounds; i++)
			ask(&address, &seed);
		return 0;
	}
	for (long i = 0; i < rounds * CLIENTS; i++) {
		int connection = accept(listener, NULL, NULL);

		must(connection >= 0);
		if (!fork())
			serve(connection, argv[0]);
		close(connection);
	}
	for (long i = 0; i < (rounds + 1) * CLIENTS; i++)
		wait_for_child();
	return 0;
}
