"""Generated sources."""

# Ordinary C++: an index of words, on the usual containers and algorithms.
CONTAINERS = """#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

using Line = std::vector<std::string>;

std::map<std::string, std::set<int>> index(const std::vector<Line> &lines) {
  std::map<std::string, std::set<int>> places;
  for (size_t number = 0; number < lines.size(); number++)
    for (const auto &word : lines[number])
      places[word].insert(number);
  return places;
}

Line commonest(const std::vector<Line> &lines, size_t limit) {
  std::unordered_map<std::string, int> counts;
  for (const auto &line : lines)
    for (const auto &word : line)
      counts[word]++;
  std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
  std::sort(ranked.begin(), ranked.end(), [](auto &a, auto &b) { return a.second > b.second; });
  Line words;
  for (size_t rank = 0; rank < std::min(limit, ranked.size()); rank++)
    words.push_back(ranked[rank].first);
  return words;
}
"""


def many_loops(count: int) -> str:
    loops = (f"for (int i = 0; i < n; i++) sum += a[i] * (k + {j}); sink(sum);\n" for j in range(count))
    return f"void sink(int);\nvoid sweep(const int *a, int n, int k) {{\nint sum = 0;\n{''.join(loops)}}}\n"


def many_functions(count: int) -> str:
    return "".join(
        f"int step{i}(int x, int y) {{ return x > {i} ? x * y + {i} : y - x; }}\n" for i in range(count)
    )
