// The profiler's output, with a progress bar below it.
#pragma once

#include <cstddef>
#include <ostream>
#include <string>

namespace weft::profiler {

class Console {
 public:
  // The bar goes to `terminal`, unless that is null.
  Console(std::ostream& out, std::ostream* terminal) : out_(out), terminal_(terminal) {}
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { draw(""); }

  // Flushes, so that a run which is cut short has shown all that it found.
  void print(const std::string& lines) {
    draw("");
    out_ << lines << std::flush;
    draw(bar_);
  }

  void show_progress(std::size_t done, std::size_t total, const std::string& activity) {
    constexpr std::size_t width = 30;
    const std::size_t filled = done * width / total;
    bar_ = "[" + std::string(filled, '#') + std::string(width - filled, '.') + "] " + std::to_string(done) + " of " +
           std::to_string(total) + ", at " + activity;
    draw(bar_);
  }

  void hide_progress() { draw(bar_ = ""); }

 private:
  void draw(const std::string& line) const {
    if (terminal_ != nullptr) *terminal_ << "\r\033[K" << line << std::flush;
  }

  std::ostream& out_;
  std::ostream* terminal_;
  std::string bar_;
};

}  // namespace weft::profiler
