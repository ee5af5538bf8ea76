#include <cstdio>
#include <string>

std::string first();
std::string second();

int main() {
  const std::string one = first();
  std::printf("%s | %s\n", one.c_str(), second().c_str());
}
