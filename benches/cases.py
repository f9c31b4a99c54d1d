"""Generated sources."""

# It instantiates some 2,000 functions, most of them tiny.
REGEX = """#include <regex>
bool matches(const std::string &text, const char *pattern) {
  return std::regex_search(text, std::regex(pattern));
}
"""


def many_loops(count: int) -> str:
    loops = (f"for (int i = 0; i < n; i++) sum += a[i] * (k + {j}); sink(sum);\n" for j in range(count))
    return f"void sink(int);\nvoid sweep(const int *a, int n, int k) {{\nint sum = 0;\n{''.join(loops)}}}\n"


def many_functions(count: int) -> str:
    return "".join(
        f"int step{i}(int x, int y) {{ return x > {i} ? x * y + {i} : y - x; }}\n" for i in range(count)
    )
