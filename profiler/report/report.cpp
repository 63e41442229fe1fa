#include "profiler/report/report.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <iomanip>
#include <optional>
#include <sstream>
#include <string_view>
#include <tuple>

#include "profiler/shapes/delimited.hpp"

namespace weft::profiler {
namespace {

std::string fixed(std::optional<double> value, int decimals) {
  if (!value) return "";
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << *value;
  return text.str();
}

std::string cell(const std::string& text, std::size_t width = 8) {
  return std::string(width - std::min(width, text.size()) + 1, ' ') + text;
}

std::string shape_cells(const Extents& shape) {
  return cell(std::to_string(shape.m), 5) + cell(std::to_string(shape.n), 6) + cell(std::to_string(shape.k), 6);
}

std::string timed_row(const Settings& settings, const ShapeResult& result, const Measurement& timed, int rank) {
  const double us = timed.us.value_or(0);
  std::string row = shape_cells(result.shape) + cell(fixed(us, 2));
  row += cell(fixed(2 * settings.workload.multiply_adds(result.shape) / us / 1e6, 1), 7);
  row += cell(fixed(settings.workload.bytes_moved(result.shape) / us / 1e6, 2), 5);
  if (settings.has_peer()) row += cell(fixed(timed.peer_us, 2)) + cell(fixed(timed.speedup, 3));
  if (settings.method.host_cost) row += cell(fixed(timed.host_us, 2));
  if (settings.method.host_cost && settings.has_peer()) row += cell(fixed(timed.peer_host_us, 2), 9);
  if (settings.runs_instances()) {
    const std::string place =
        timed.winner ? "best of " + std::to_string(result.measurements.size()) : "#" + std::to_string(rank);
    row += cell(timed.by_selector ? "door " + fixed(timed.over_best, 3) : place, 11);
  }
  return row + "  " + timed.instance + "\n";
}

// The winner, then the finalists, and then those that were only screened, each by time.
std::vector<const Measurement*> ranking(const ShapeResult& result) {
  std::vector<const Measurement*> ranked;
  for (const Measurement& one : result.measurements) {
    if (one.us) ranked.push_back(&one);
  }
  std::ranges::sort(ranked, {}, [](const Measurement* one) {
    return std::tuple(!one->winner, one->stage < Stage::finalist, one->us);
  });
  return ranked;
}

std::string checked_row(const Settings& settings, const ShapeResult& result) {
  const auto& all = result.measurements;
  const auto right = std::ranges::count_if(all, [](const Measurement& one) { return one.stage != Stage::failed; });
  if (right == 0) return "";
  const bool named = !settings.runs_instances() || all.size() == 1;
  const std::string what =
      named ? all.front().instance : std::to_string(right) + " of " + std::to_string(all.size()) + " instances";
  return shape_cells(result.shape) + "  right: " + what + "\n";
}

struct Figure {
  std::string_view title;
  std::function<std::optional<double>(const Measurement&)> value;
  bool higher_is_better = true;
};

std::string summary_line(const std::string& suite, const Figure& figure, const std::vector<ShapeResult>& results) {
  std::vector<double> values;
  std::vector<Extents> shapes;
  for (const ShapeResult& result : results) {
    for (const Measurement& measurement : result.measurements) {
      if (const auto value = figure.value(measurement)) {
        values.push_back(*value);
        shapes.push_back(result.shape);
      }
    }
  }
  if (values.empty()) return "";
  const auto worst = figure.higher_is_better ? std::ranges::min_element(values) : std::ranges::max_element(values);
  std::ostringstream line;
  line << suite << ": " << figure.title << ": geometric mean " << fixed(geometric_mean(values), 3) << ", worst "
       << fixed(*worst, 3) << " at " << to_string(shapes[static_cast<std::size_t>(worst - values.begin())]);
  if (values.size() < results.size()) line << " (only " << values.size() << " of " << results.size() << " shapes)";
  return line.str() + "\n";
}

std::string name_of(Stage stage) {
  constexpr std::array names{"failed", "checked", "screened", "finalist", "paired"};
  return names.at(static_cast<std::size_t>(stage));
}

}  // namespace

std::string table_header(const Settings& settings) {
  std::string header = cell("m", 5) + cell("n", 6) + cell("k", 6);
  if (settings.check_only) return header + "\n";
  header += cell("us") + cell("TFLOP/s", 7) + cell("TB/s", 5);
  if (settings.has_peer()) header += cell("peer us") + cell("speed-up");
  if (settings.method.host_cost) header += cell("host us");
  if (settings.method.host_cost && settings.has_peer()) header += cell("peer host", 9);
  if (settings.runs_instances()) header += cell("over best", 11);
  return header + "  instance\n";
}

std::string table_rows(const Settings& settings, const ShapeResult& result) {
  if (settings.check_only) return checked_row(settings, result);
  const std::vector<const Measurement*> ranked = ranking(result);
  std::string rows;
  for (int rank = 1; const Measurement* one : ranked) {
    if (rank <= settings.top || one->by_selector) rows += timed_row(settings, result, *one, rank);
    ++rank;
  }
  if (settings.runs_instances() && !ranked.empty() && ranked.front()->winner)
    rows += "  " + declaration_of(ranked.front()->code);
  return rows;
}

std::string summary(const Settings& settings, const std::string& suite, const std::vector<ShapeResult>& results) {
  const auto of_marked = [](bool Measurement::* mark, std::optional<double> Measurement::* value) {
    return [=](const Measurement& one) { return one.*mark ? one.*value : std::nullopt; };
  };
  const auto speed_of = [&](bool Measurement::* mark, std::string_view speedup_title, std::string_view time_title) {
    return settings.has_peer() ? Figure{speedup_title, of_marked(mark, &Measurement::speedup)}
                               : Figure{time_title, of_marked(mark, &Measurement::us), false};
  };
  const auto host_ratio = [](const Measurement& one) {
    return one.host_us && one.peer_host_us ? std::optional(*one.host_us / *one.peer_host_us) : std::nullopt;
  };

  std::vector<Figure> figures{speed_of(&Measurement::by_selector, "front door's speed-up", "front door's us")};
  if (settings.runs_instances()) {
    figures.push_back(speed_of(&Measurement::winner, "best instance's speed-up", "best instance's us"));
    figures.push_back(
        {"front door's time over the best", of_marked(&Measurement::by_selector, &Measurement::over_best), false});
  }
  figures.push_back({"host time over the peer's", host_ratio, false});

  const std::string label = settings.pack_b ? suite + " (B packed)" : suite;
  std::string lines;
  for (const Figure& figure : figures) lines += summary_line(label, figure, results);
  return lines;
}

std::string declaration_of(const std::string& code) { return "constexpr auto config = " + code + ";\n"; }

std::vector<Field> fields_of(const Settings& settings, const std::string& suite, const Extents& shape,
                             const Measurement& one) {
  using enum Field::Kind;
  // Without rivals the selector wins nothing.
  const bool has_rivals = settings.runs_instances();
  return {{"m", std::to_string(shape.m)},
          {"n", std::to_string(shape.n)},
          {"k", std::to_string(shape.k)},
          {"instance", one.instance, text},
          {"us", fixed(one.us, 3)},
          {"peer_us", fixed(one.peer_us, 3)},
          {"speedup", fixed(one.speedup, 4)},
          {"suite", suite, text},
          {"operation", support::name_of(settings.operation()), text},
          {"stage", name_of(one.stage), text},
          {"winner", has_rivals && one.winner ? "1" : "0", flag},
          {"front_door", one.by_selector ? "1" : "0", flag},
          {"over_best", has_rivals ? fixed(one.over_best, 4) : ""},
          {"screen_us", fixed(one.screen_us, 3)},
          {"host_us", fixed(one.host_us, 3)},
          {"peer_host_us", fixed(one.peer_host_us, 3)},
          {"details", settings.workload.details(), text}};
}

std::string csv_header() {
  std::vector<std::string> names;
  for (const Field& field : fields_of({}, "", {}, {})) names.emplace_back(field.name);
  return join_csv(names);
}

std::string csv_rows(const Settings& settings, const std::string& suite, const ShapeResult& result) {
  std::string rows;
  for (const Measurement& one : result.measurements) {
    std::vector<std::string> values;
    for (const Field& field : fields_of(settings, suite, result.shape, one)) values.push_back(field.value);
    rows += join_csv(values);
  }
  return rows;
}

}  // namespace weft::profiler
