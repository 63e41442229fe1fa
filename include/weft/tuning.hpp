// Tuning files, which a sweep of weft-profiler writes. Any C++20 compiler takes this.
//
//   const weft::Result<weft::Tuning> tuning = weft::load_tuning("llama.tuning");
//   if (!tuning.ok()) std::cerr << tuning.message();
//   weft::gemm(a, b, c, {.tuning = &tuning.value()});
#pragma once

#include <string>

#include <weft/device/select/tuning_file.hpp>

namespace weft {

// Refuses a file that is damaged or of another version. A call refuses a tuning that was made on another kind of GPU.
[[gnu::visibility("hidden")]] inline Result<Tuning> load_tuning(const std::string& path) {
  const Result<detail::TuningFile> file = detail::TuningFile::read(path);
  if (!file.ok()) return file.status();
  return Tuning(file.value().instances());
}

}  // namespace weft
