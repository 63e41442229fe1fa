// load_modules <global|local> <library>...
// Opens them all, and calls each one's run() twice, the second time on a thread of its own.
#include <dlfcn.h>

#include <algorithm>
#include <iostream>
#include <string_view>
#include <thread>
#include <vector>

int main(int argc, char** argv) {
  const int scope = std::string_view(argv[1]) == "global" ? RTLD_GLOBAL : RTLD_LOCAL;
  std::vector<int (*)()> runs;
  for (int i = 2; i < argc; ++i) {
    void* library = dlopen(argv[i], RTLD_NOW | scope);
    if (library == nullptr) {
      std::cerr << dlerror() << '\n';
      return 1;
    }
    runs.push_back(reinterpret_cast<int (*)()>(dlsym(library, "run")));
  }
  std::vector<int> codes;
  for (const auto run : runs) {
    codes.push_back(run());
    std::thread([&] { codes.push_back(run()); }).join();
  }
  return std::ranges::count(codes, 1) > 0 ? 1 : std::ranges::max(codes);
}
