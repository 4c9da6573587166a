/* Counts made-up words in a hash table. Its hash is poor, and the profile shows what that costs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUCKETS 4096
#define WORDS 50000

struct entry {
	struct entry *next;
	long count;
	char word[8];
};

static struct entry *table[BUCKETS];

/* Sums of letters lie close together, so most buckets stay empty. */
__attribute__((noinline)) static unsigned hash(const char *word)
{
	unsigned sum = 0;

	while (*word)
		sum += (unsigned char)*word++;
	return sum % BUCKETS;
}

__attribute__((noinline)) static struct entry *find_or_add(const char *word)
{
	struct entry **link = &table[hash(word)];

	while (*link && strcmp((*link)->word, word) != 0)
		link = &(*link)->next;
	if (!*link && (*link = calloc(1, sizeof(**link))))
		memcpy((*link)->word, word, strlen(word) + 1);
	return *link;
}

__attribute__((noinline)) static void make_word(char *word, unsigned *seed)
{
	*seed = *seed * 1103515245 + 12345;
	for (unsigned i = 0, bits = *seed >> 16; i < 3; i++, bits /= 16)
		*word++ = (char)('a' + bits % 16);
	*word = '\0';
}

int main(void)
{
	unsigned seed = 1, distinct = 0;
	char word[8];

	for (int i = 0; i < WORDS; i++) {
		struct entry *entry;

		make_word(word, &seed);
		entry = find_or_add(word);
		if (!entry)
			return 1;
		distinct += !entry->count++;
	}
	printf("%d words, %u of them distinct\n", WORDS, distinct);
	return 0;
}
