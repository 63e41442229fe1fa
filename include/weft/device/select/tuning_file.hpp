// The text of a tuning file. docs/profiler.md gives the format.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <string>
#include <string_view>

#include <weft/core/interface/status.hpp>
#include <weft/device/select/config_code.hpp>
#include <weft/device/select/tuned.hpp>

namespace weft::detail {

struct TuningFile {
  static constexpr std::string_view magic = "weft-tuning ";
  static constexpr std::size_t max_bytes = 64 << 20;

  std::string gpu;
  std::map<std::string, std::string> configs;  // by problem

  [[nodiscard]] TunedInstances instances() const {
    TunedInstances all{gpu, {}, checksum()};
    for (const auto& [problem, code] : configs) all.entries.push_back({problem, config_of(code)});
    return all;
  }

  [[nodiscard]] std::string written() const {
    return text(std::string(magic), "1\ngpu: ", contents(), "\nchecksum: ", std::to_string(checksum()), "\n");
  }

  // Lines may end as on Windows, and blank ones and a byte-order mark are passed over.
  static Result<TuningFile> parse(std::string_view rest) {
    if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
    int number = 0;
    const auto next_line = [&] {
      std::string_view line;
      for (; line.empty() && !rest.empty(); ++number) {
        line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(min(line.size() + 1, rest.size()));
        line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
      }
      return std::string(line);
    };

    const std::string first = next_line();
    if (!first.starts_with(magic)) return invalid_argument("it is not a tuning file, which starts with 'weft-tuning'");
    if (first.substr(magic.size()) != "1") {
      return unsupported("its version is ", first.substr(magic.size(), 20), ", but this release reads only 1");
    }
    TuningFile file;
    for (std::string line = next_line(); !line.empty(); line = next_line()) {
      const std::size_t colon = line.find(": ");
      if (colon == std::string::npos) return invalid_argument("it is damaged: line ", number, " has no ': '");
      const std::string name = line.substr(0, colon);
      const std::string value = line.substr(colon + 2);
      if (name == "checksum") {
        if (value != std::to_string(file.checksum())) {
          return invalid_argument("it is damaged: its contents do not match the checksum in line ", number);
        }
        if (!next_line().empty()) return invalid_argument("it is damaged: line ", number, " follows the checksum");
        return file;
      }
      (name == "gpu" ? file.gpu : file.configs[name]) = value;
    }
    return invalid_argument("it is cut short: it does not end with a checksum");
  }

  static Result<TuningFile> read(const std::string& path) {
    const auto refusal = [&](const Status& why) {
      return Status(why.code(), text("cannot load ", path, ": ", why.message()));
    };
    std::FILE* stream = std::fopen(path.c_str(), "rb");
    if (stream == nullptr) return refusal(invalid_argument(std::strerror(errno)));
    std::string bytes;
    char chunk[4096];
    while (bytes.size() <= max_bytes && std::feof(stream) == 0 && std::ferror(stream) == 0) {
      bytes.append(chunk, std::fread(chunk, 1, sizeof chunk, stream));
    }
    const int error = std::ferror(stream) != 0 ? errno : 0;
    std::fclose(stream);
    if (error != 0) return refusal(invalid_argument(std::strerror(error)));
    if (bytes.size() > max_bytes) return refusal(invalid_argument("a tuning file has at most 64 MiB"));
    Result<TuningFile> file = parse(bytes);
    return file.ok() ? file : refusal(file.status());
  }

 private:
  [[nodiscard]] std::string contents() const {
    std::string lines = gpu;
    for (const auto& [problem, code] : configs) lines += text("\n", problem, ": ", code);
    return lines;
  }

  // FNV-1a.
  [[nodiscard]] std::uint64_t checksum() const {
    std::uint64_t hash = 0xCBF29CE484222325;
    for (const char byte : contents()) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
    return hash;
  }
};

}  // namespace weft::detail
