/* A program with a bug, for docs/crashes.md. NOLINTBEGIN(clang-analyzer-security.*) */
#include <stdio.h>
#include <string.h>

struct entry {
	char key[16];
	void (*release)(struct entry *entry);
};

static struct entry entries[4];

static void release_plain(struct entry *entry)
{
	printf("released %s\n", entry->key);
}

static void insert(int slot, const char *key)
{
	entries[slot].release = release_plain;
	strcpy(entries[slot].key, key);
}

static void evict(int slot)
{
	entries[slot].release(&entries[slot]);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		insert(i % 4, argv[i]);
		evict(i % 4);
	}
	return 0;
}
/* NOLINTEND(clang-analyzer-security.*) */
