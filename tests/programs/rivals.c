/* Accesses for which two names are possible, each alone in its function, and some for which one is.
 */
struct apple {
	long colour, weight;
};

struct brick {
	long width, height;
};

struct pair {
	long left[4], right[4];
};

struct either {
	union {
		struct apple *apple;
		struct brick *brick;
	};
};

struct packet {
	char kind;
	unsigned low : 3, high : 7;
	union {
		int word;
		short halves[2];
	} body;
	struct apple apples[2][3];
	int (*check)(struct packet *, const char *);
	char tail[];
};

typedef struct {
	int a, b, c, d;
} quad;

long two_types(struct apple *apple, struct brick *brick, int which)
{
	long *word = which ? &apple->weight : &brick->height;

	__asm__("" : "+r"(which));
	return *word + which;
}

long two_arrays(struct pair *pair, int which, long index)
{
	return (which ? pair->left : pair->right)[index];
}

/* What clang 19 makes of two_arrays(). */
long stepped_arrays(struct pair *pair, long which, long index)
{
	long *array = (long *)((char *)pair + which * (long)sizeof(pair->left));

	return array[index];
}

long through_union(struct either *either)
{
	return either->brick->height;
}

long past_the_end(struct apple *apple)
{
	return ((struct brick *)(apple + 1))->height;
}

long two_casts(void *thing)
{
	struct apple *apple = thing;
	struct brick *brick = thing;

	return apple->colour ? brick->height : 0;
}

char in_the_tail(struct packet *packet, long index)
{
	return packet->tail[index];
}

void all_at_once(quad *four)
{
	*four = (quad){ 0 };
}

int main(void)
{
	return 0;
}
