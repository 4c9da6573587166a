// Classes with bases, virtual functions, templates, references and the standard containers.
#include <algorithm>
#include <memory>
#include <new>
#include <vector>

#include "known.h"

#pragma GCC diagnostic ignored "-Winvalid-offsetof"

#define BASE(type, base)                                                                 \
	tell_member(#type, "", #base, (size_t) static_cast<base *>((type *)4096) - 4096, \
		    sizeof(base), sizeof(base))
#define MAKE(type, ...) new (NEW(type, 1)) type(__VA_ARGS__)

namespace zoo
{
struct Tagged {
	long tag = 0;
	long visits = 0;
};

struct Position {
	long x, y;

	void move(long by)
	{
		x += by;
		y -= by * x;
	}
};

class Animal
{
      public:
	explicit Animal(long years) : age(years)
	{
	}
	virtual long feed(long food) = 0;

	Position at{ 0, 0 };
	Animal *rival = this;
	long age;
	static long fed;
};

long Animal::fed;

class Bird : public Animal, public Tagged
{
      public:
	using Animal::Animal;
	long feed(long food) override
	{
		visits++;
		seeds[food % 4] += age;
		return wings += rival->at.x;
	}

	long wings = 2;
	long seeds[4] = {};
};

class Fish : public Animal
{
      public:
	using Animal::Animal;
	long feed(long food) override
	{
		at.move(food);
		return depth += rival->rival->age;
	}

	long depth = 0;
};

template <typename T> struct Ring {
	T items[8];
	unsigned long next = 0;

	KEEP void push(const T &item)
	{
		items[next++ % 8] = item;
	}
};

struct Keeper {
	long rounds = 0;
	Position *post = nullptr;
};

struct Stay {
	void operator()(Keeper *) const
	{
	}
};

Position centre;
} // namespace zoo

using namespace zoo;

KEEP static long feed_all(const std::vector<Animal *> &animals,
			  std::unique_ptr<Keeper, Stay> &keeper)
{
	long sum = 0;

	for (Animal *animal : animals) {
		sum += animal->feed(keeper->rounds++);
		keeper->post->move(animal->age % 3);
		centre.x += animal->at.y;
		Animal::fed++;
	}
	return sum;
}

KEEP static void visit(Tagged &tagged, Position &from)
{
	tagged.tag += from.x + tagged.visits++;
}

static void tell_types()
{
	MEMBER(zoo::Tagged, tag, long);
	MEMBER(zoo::Tagged, visits, long);
	MEMBER(zoo::Position, x, long);
	MEMBER(zoo::Position, y, long);
	MEMBER(zoo::Animal, at, zoo::Position);
	MEMBER(zoo::Animal, rival, void *);
	MEMBER(zoo::Animal, age, long);
	tell_member("zoo::Animal", "_vptr", "void *", 0, sizeof(void *), sizeof(void *));
	BASE(zoo::Bird, zoo::Animal);
	BASE(zoo::Bird, zoo::Tagged);
	MEMBER(zoo::Bird, wings, long);
	MEMBER(zoo::Bird, seeds, long);
	BASE(zoo::Fish, zoo::Animal);
	MEMBER(zoo::Fish, depth, long);
	MEMBER(zoo::Ring<zoo::Position>, items, zoo::Position);
	MEMBER(zoo::Ring<zoo::Position>, next, long);
	MEMBER(zoo::Keeper, rounds, long);
	MEMBER(zoo::Keeper, post, void *);
}

int main()
{
	std::unique_ptr<Keeper, Stay> keeper(MAKE(zoo::Keeper));
	auto *ring = MAKE(zoo::Ring<zoo::Position>);
	std::vector<Animal *> animals;
	long sum = 0;

	keeper->post = MAKE(zoo::Position);
	for (long i = 0; i < 30; i++) {
		Bird *bird = MAKE(zoo::Bird, i * 7 % 13);
		Fish *fish = MAKE(zoo::Fish, i * 5 % 17);

		bird->rival = fish;
		fish->rival = bird;
		animals.push_back(bird);
		animals.push_back(fish);
		visit(*bird, fish->at);
	}
	std::sort(animals.begin(), animals.end(),
		  [](const Animal *a, const Animal *b) { return a->age < b->age; });
	for (int round = 0; round < 4; round++) {
		sum += feed_all(animals, keeper);
		for (auto at = animals.begin(); at != animals.end(); ++at)
			ring->push((*at)->at);
	}
	tell_types();
	GLOBAL(zoo::centre, zoo::Position);
	GLOBAL(zoo::Animal::fed, long);
	tell_heap();
	return sum == 0;
}
