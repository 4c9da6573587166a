/* The data structures of ordinary C programs, each used in the ordinary way. */
#include <stdint.h>
#include <string.h>

#include "known.h"

#define COUNT 48
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct link {
	struct link *next, *previous;
};

struct stats {
	long hits, misses;
	int by_size[6];
};

struct peer {
	int port;
	short family;
	unsigned char address[6];
	struct stats stats;
};

struct conn {
	int id, state;
	struct peer *peer;
	struct stats stats;
	struct link link;
	double load;
	struct conn *parent;
};

struct entry {
	struct entry *next;
	uint32_t hash;
	long value;
	char key[];
};

struct table {
	struct entry **buckets;
	size_t size, count;
};

struct tree {
	struct tree *left, *right;
	long key;
	int height;
};

struct point {
	float x, y, z;
};

struct body {
	struct point at, speed;
	float mass;
};

struct world {
	int count;
	struct body *bodies;
	struct point corners[4];
};

struct job {
	long due;
	int owner;
	struct conn *conn;
};

struct queue {
	size_t count;
	struct job jobs[COUNT];
};

struct shape {
	long (*area)(struct shape *shape);
	int kind;
};

struct circle {
	struct shape shape;
	long radius;
};

struct box {
	struct shape shape;
	int width, height;
};

struct machine {
	const unsigned char *code;
	long stack[16];
	int top;
	long steps;
	struct stats *stats;
};

struct stats totals;
struct link all = { &all, &all };
struct peer peers[8];
long grid[12][10];
static int histogram[32];
static unsigned long seed = 88172645463325252UL;
/* Most of it lies beyond the file's last page. */
struct stats history[4000];
const short primes[8] = { 2, 3, 5, 7, 11, 13, 17, 19 };
__thread struct stats mine;
__thread long turns[8];

static unsigned long next_random(void)
{
	seed ^= seed << 13;
	seed ^= seed >> 7;
	seed ^= seed << 17;
	return seed;
}

static inline void count_hit(struct stats *stats, unsigned size)
{
	stats->hits++;
	stats->by_size[size % 6]++;
}

static inline void link_after(struct link *at, struct link *link)
{
	link->next = at->next;
	link->previous = at;
	at->next->previous = link;
	at->next = link;
}

KEEP static struct conn *conn_open(int id, struct conn *parent)
{
	struct conn *conn = NEW(struct conn, 1);

	conn->id = id;
	conn->parent = parent ? parent : conn;
	conn->peer = NEW(struct peer, 1);
	conn->peer->port = 1000 + id;
	conn->peer->family = primes[id % 8];
	link_after(&all, &conn->link);
	return conn;
}

KEEP static long serve(unsigned size)
{
	long sum = 0;

	for (struct link *at = all.next; at != &all; at = at->next) {
		struct conn *conn = container_of(at, struct conn, link);

		count_hit(&conn->stats, size++);
		if (conn->id % 3 == 0)
			count_hit(&conn->parent->peer->stats, size);
		else
			conn->parent->parent->stats.misses++;
		conn->peer->address[size % 6] ^= (unsigned char)conn->state++;
		conn->load = conn->load * 0.5 + conn->peer->port;
		sum += conn->parent->peer->family;
	}
	return sum;
}

static uint32_t hash_of(const char *key)
{
	uint32_t hash = 5381;

	while (*key)
		hash = hash * 33 + (unsigned char)*key++;
	return hash;
}

KEEP static void table_grow(struct table *table)
{
	size_t size = table->size ? table->size * 2 : 4;
	struct entry **buckets = NEW(struct entry *, size);

	for (size_t i = 0; i < table->size; i++) {
		while (table->buckets[i]) {
			struct entry *entry = table->buckets[i];

			table->buckets[i] = entry->next;
			entry->next = buckets[entry->hash % size];
			buckets[entry->hash % size] = entry;
		}
	}
	table->buckets = buckets;
	table->size = size;
}

KEEP static struct entry *table_get(struct table *table, const char *key)
{
	uint32_t hash = hash_of(key);
	struct entry **at;

	if (table->count >= table->size * 2)
		table_grow(table);
	for (at = &table->buckets[hash % table->size]; *at; at = &(*at)->next)
		if ((*at)->hash == hash && (*at)->key[0] == key[0] && !strcmp((*at)->key, key))
			return *at;
	*at = NEW_WITH_TAIL(struct entry, strlen(key) + 1);
	(*at)->hash = hash;
	strcpy((*at)->key, key);
	table->count++;
	return *at;
}

static int height_of(const struct tree *tree)
{
	return tree ? tree->height : 0;
}

static struct tree *measured(struct tree *tree)
{
	int left = height_of(tree->left), right = height_of(tree->right);

	tree->height = 1 + (left > right ? left : right);
	return tree;
}

static struct tree *turn_right(struct tree *tree)
{
	struct tree *top = tree->left;

	tree->left = top->right;
	top->right = measured(tree);
	return measured(top);
}

static struct tree *turn_left(struct tree *tree)
{
	struct tree *top = tree->right;

	tree->right = top->left;
	top->left = measured(tree);
	return measured(top);
}

KEEP static struct tree *tree_insert(struct tree *tree, long key)
{
	if (!tree) {
		tree = NEW(struct tree, 1);
		tree->key = key;
	} else if (key < tree->key) {
		tree->left = tree_insert(tree->left, key);
	} else {
		tree->right = tree_insert(tree->right, key);
	}
	if (height_of(tree->left) > height_of(tree->right) + 1)
		return turn_right(tree);
	if (height_of(tree->right) > height_of(tree->left) + 1)
		return turn_left(tree);
	return measured(tree);
}

KEEP static long tree_sum(const struct tree *tree)
{
	return tree ? tree_sum(tree->left) + tree->key + tree_sum(tree->right) : 0;
}

KEEP static void world_step(struct world *world, float time)
{
	for (int i = 0; i < world->count; i++) {
		for (int k = 0; k < i; k += 5)
			world->bodies[i].speed.x +=
				(world->bodies[k].at.x - world->bodies[i].at.x) *
				world->bodies[k].mass;
		world->corners[i % 4].y += world->bodies[i].at.z;
	}
	for (struct body *body = world->bodies; body < world->bodies + world->count; body++) {
		body->at.x += body->speed.x * time;
		body->at.y += body->speed.y * time;
		body->at.z += body->speed.z * time;
	}
}

KEEP static void queue_push(struct queue *queue, struct job job)
{
	size_t at = queue->count++;

	for (; at && queue->jobs[(at - 1) / 2].due > job.due; at = (at - 1) / 2)
		queue->jobs[at] = queue->jobs[(at - 1) / 2];
	queue->jobs[at] = job;
}

KEEP static long queue_drain(struct queue *queue)
{
	long sum = 0;

	while (queue->count) {
		struct job *job = &queue->jobs[--queue->count];

		sum += job->due + job->owner;
		job->conn->stats.misses += job->conn->peer->port;
	}
	return sum;
}

static int compare_jobs(const void *left, const void *right)
{
	return ((const struct job *)left)->owner - ((const struct job *)right)->owner;
}

static long circle_area(struct shape *shape)
{
	struct circle *circle = (struct circle *)shape;

	return 3 * circle->radius * circle->radius + shape->kind;
}

static long box_area(struct shape *shape)
{
	struct box *box = container_of(shape, struct box, shape);

	return (long)box->width++ * box->height;
}

KEEP static struct shape *shape_create(int kind)
{
	if (kind % 2) {
		struct circle *circle = NEW(struct circle, 1);

		*circle = (struct circle){ { circle_area, kind }, kind * 2L };
		return &circle->shape;
	}
	struct box *box = NEW(struct box, 1);

	*box = (struct box){ { box_area, kind }, kind, kind + 1 };
	return &box->shape;
}

KEEP static long machine_run(struct machine *machine)
{
	for (const unsigned char *code = machine->code;; machine->steps++) {
		switch (*code++) {
		case 0:
			return machine->stack[--machine->top];
		case 1:
			machine->stack[machine->top++] = *code++;
			break;
		case 2:
			machine->top--;
			machine->stack[machine->top - 1] += machine->stack[machine->top];
			break;
		case 3:
			machine->stack[machine->top] = machine->stack[machine->top - 1];
			machine->top++;
			break;
		case 4:
			count_hit(machine->stats, (unsigned)machine->stack[machine->top - 1]);
			break;
		case 5:
			machine->stats->misses += (long)(next_random() % 3);
			break;
		default:
			abort();
		}
	}
}

/* More pointers than registers stay alive across the calls. */
KEEP static long crowd(struct conn **conns, struct world *world, struct table *table)
{
	struct peer *a = conns[0]->peer, *b = conns[1]->peer, *c = conns[2]->peer;
	struct peer *d = conns[3]->peer, *e = conns[4]->peer, *f = conns[5]->peer;
	struct conn *g = conns[6]->parent, *h = conns[7]->parent, *i = conns[8]->parent;
	struct conn *j = conns[9]->parent, *k = conns[10]->parent;
	long sum = 0;

	for (int turn = 0; turn < world->count; turn++) {
		sum += table_get(table, "crowd")->value++;
		a->port += b->family + c->port;
		d->stats.hits += e->stats.misses + f->port;
		g->state += h->id + i->state;
		j->stats.hits += k->peer->port;
	}
	return sum;
}

KEEP static void tally(unsigned number)
{
	static long calls;

	if (!calls++)
		GLOBAL(calls, long);
	histogram[number % 32]++;
	grid[number % 12][number % 10] += primes[number % 8];
	peers[number % 8].stats.by_size[number % 6]++;
	peers[3].port++;
	count_hit(&totals, number);
	history[number % 4000].misses += calls;
	mine.misses++;
	turns[number % 8] += mine.hits++;
}

static void tell_types(void)
{
	MEMBER(struct link, next, struct link *);
	MEMBER(struct link, previous, struct link *);
	MEMBER(struct stats, hits, long);
	MEMBER(struct stats, misses, long);
	MEMBER(struct stats, by_size, int);
	MEMBER(struct peer, port, int);
	MEMBER(struct peer, family, short);
	MEMBER(struct peer, address, unsigned char);
	MEMBER(struct peer, stats, struct stats);
	MEMBER(struct conn, id, int);
	MEMBER(struct conn, state, int);
	MEMBER(struct conn, peer, struct peer *);
	MEMBER(struct conn, stats, struct stats);
	MEMBER(struct conn, link, struct link);
	MEMBER(struct conn, load, double);
	MEMBER(struct conn, parent, struct conn *);
	MEMBER(struct entry, next, struct entry *);
	MEMBER(struct entry, hash, uint32_t);
	MEMBER(struct entry, value, long);
	FLEXIBLE(struct entry, key, char);
	MEMBER(struct table, buckets, struct entry **);
	MEMBER(struct table, size, size_t);
	MEMBER(struct table, count, size_t);
	MEMBER(struct tree, left, struct tree *);
	MEMBER(struct tree, right, struct tree *);
	MEMBER(struct tree, key, long);
	MEMBER(struct tree, height, int);
	MEMBER(struct point, x, float);
	MEMBER(struct point, y, float);
	MEMBER(struct point, z, float);
	MEMBER(struct body, at, struct point);
	MEMBER(struct body, speed, struct point);
	MEMBER(struct body, mass, float);
	MEMBER(struct world, count, int);
	MEMBER(struct world, bodies, struct body *);
	MEMBER(struct world, corners, struct point);
	MEMBER(struct job, due, long);
	MEMBER(struct job, owner, int);
	MEMBER(struct job, conn, struct conn *);
	MEMBER(struct queue, count, size_t);
	MEMBER(struct queue, jobs, struct job);
	MEMBER(struct shape, area, void *);
	MEMBER(struct shape, kind, int);
	MEMBER(struct circle, shape, struct shape);
	MEMBER(struct circle, radius, long);
	MEMBER(struct box, shape, struct shape);
	MEMBER(struct box, width, int);
	MEMBER(struct box, height, int);
	MEMBER(struct machine, code, unsigned char *);
	MEMBER(struct machine, stack, long);
	MEMBER(struct machine, top, int);
	MEMBER(struct machine, steps, long);
	MEMBER(struct machine, stats, struct stats *);
}

static void tell_globals(void)
{
	GLOBAL(totals, struct stats);
	GLOBAL(all, struct link);
	GLOBAL(peers, struct peer);
	GLOBAL(grid, long);
	GLOBAL(histogram, int);
	GLOBAL(seed, unsigned long);
	GLOBAL(history, struct stats);
	GLOBAL(primes, short);
	GLOBAL(mine, struct stats);
	GLOBAL(turns, long);
}

int main(int count, __attribute__((unused)) char **arguments)
{
	static const unsigned char code[] = { 1, 7, 3, 2, 4, 1, 9, 5, 2, 3, 4, 2, 0 };
	struct conn **conns = NEW(struct conn *, COUNT);
	struct machine *machine = NEW(struct machine, 1);
	struct table *table = NEW(struct table, 1);
	struct world *world = NEW(struct world, 1);
	struct queue *queue = NEW(struct queue, 1);
	struct tree *tree = NULL;
	long sum = 0;

	world->count = COUNT / 2 * count;
	world->bodies = NEW(struct body, COUNT);
	machine->code = code;
	for (int i = 0; i < COUNT; i++) {
		struct shape *shape = shape_create(i);
		char key[] = { (char)('a' + i % 20), (char)('a' + i % 3), '\0' };

		conns[i] = conn_open(i, i ? conns[i / 2] : NULL);
		table_get(table, key)->value += i;
		tree = tree_insert(tree, (long)(next_random() % 1000));
		queue_push(queue,
			   (struct job){ (long)(next_random() % 100), i * 7 % 11, conns[i] });
		world->bodies[i].mass = (float)i;
		machine->stats = &conns[i]->peer->stats;
		sum += shape->area(shape) + machine_run(machine);
		tally((unsigned)next_random());
	}
	qsort(queue->jobs, queue->count, sizeof(struct job), compare_jobs);
	for (unsigned turn = 0; turn < 3; turn++) {
		world_step(world, 0.25F);
		sum += serve(turn) + tree_sum(tree);
	}
	sum += queue_drain(queue) + crowd(conns, world, table);
	tell_types();
	tell_globals();
	tell_heap();
	return sum == 0;
}
