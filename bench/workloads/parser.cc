// Streams, containers, virtual calls and exceptions. usage: parser ROUNDS
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

static long sum(std::istream &words, std::map<std::string, long> &seen)
{
	std::string word;

	if (!(words >> word))
		return 0;
	return std::stol(word) + seen[word]++ + sum(words, seen);
}

int main(int, char **argv)
{
	std::map<std::string, long> seen;
	long total = 0;

	for (int round = std::stoi(argv[1]); round; round--) {
		std::stringstream words;

		for (int i = 0; i < 20; i++)
			words << (round + i) * 7919 % 1000 << (round % 10 || i != 5 ? " " : " x ");
		try {
			total += sum(words, seen);
		} catch (const std::invalid_argument &) {
			total--;
		}
	}
	std::cout << total << '\n';
}
