#include <algorithm>
#include <map>
#include <ostream>

#include "core/fine_time.hpp"
#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/text.hpp"
#include "sim/result/result_source.hpp"
#include "tools/export/formats.hpp"

namespace netweave {
namespace {

using Integers = std::vector<std::int64_t>;

constexpr std::int64_t kFirstAddress = 0x0b00'0001;
constexpr std::int64_t kFirstSourcePort = 10'000;
constexpr std::int64_t kBackgroundPort = 100;
constexpr Bytes kStandaloneHeader = 48;

Integers integers(const hdf5::Source& result, const std::string& table, const std::string& name) {
  return result.open(table).open(name).read<std::int64_t>();
}

std::int64_t whole_nanoseconds(Wide bytes, Rate rate) {
  return static_cast<std::int64_t>(bytes * 8 * (kSecond / kNanosecond) / std::max<Rate>(1, rate));
}

// Returns each workload's payload per packet.
std::vector<Bytes> payload_sizes(const hdf5::Source& result) {
  const Config scenario = stored_scenario(result);
  std::vector<Bytes> sizes;
  for (const Config& workload : stored_value(scenario, "workloads").children) {
    const Config& transport = stored_transport(scenario, workload);
    sizes.push_back(std::max<Bytes>(1, parse_size(stored_value(transport, "mtu").text)));
  }
  return sizes;
}

// HPCC's "standalone" time, by which its scripts divide: the round trip of a shortest path, and the
// flow with its headers at that path's lowest rate.
class StandaloneTimes {
 public:
  explicit StandaloneTimes(const hdf5::Source& result)
      : kinds_(result.open("nodes").open("kind").read<std::string>()),
        src_(integers(result, "links", "src")),
        dst_(integers(result, "links", "dst")),
        rate_(integers(result, "links", "rate_bps")),
        delay_(integers(result, "links", "delay_ps")),
        links_from_(kinds_.size()) {
    for (std::size_t link = 0; link < src_.size(); ++link) {
      links_from_.at(src_[link]).push_back(link);
    }
  }

  // This is quick when successive calls have the same `src`.
  std::int64_t nanoseconds(std::int64_t src, std::int64_t dst, Bytes bytes, Bytes payload) {
    if (src != root_) search_from(src);
    std::int64_t total = 0;
    Rate slowest = std::numeric_limits<Rate>::max();
    for (std::int64_t node = dst; node != src; node = src_.at(reached_by_.at(node))) {
      const std::size_t link = reached_by_.at(node);
      total += (2 * delay_.at(link) / kNanosecond) + whole_nanoseconds(payload, rate_.at(link));
      slowest = std::min(slowest, rate_.at(link));
    }
    const Wide wire = bytes + (Wide{kStandaloneHeader} * divide_up(bytes, payload));
    return total + whole_nanoseconds(wire, slowest);
  }

 private:
  void search_from(std::int64_t root) {
    root_ = root;
    reached_by_.assign(kinds_.size(), SIZE_MAX);
    Integers queue{root};
    for (std::size_t next = 0; next < queue.size(); ++next) {
      for (const std::size_t link : links_from_.at(queue[next])) {
        const std::int64_t node = dst_.at(link);
        if (reached_by_.at(node) != SIZE_MAX) continue;
        reached_by_[node] = link;
        if (kinds_[node] != "host") queue.push_back(node);
      }
    }
  }

  std::vector<std::string> kinds_;
  Integers src_;
  Integers dst_;
  Integers rate_;
  Integers delay_;
  std::vector<std::vector<std::size_t>> links_from_;
  std::int64_t root_ = -1;
  std::vector<std::size_t> reached_by_;  // by node, the last link from the root
};

}  // namespace

void export_hpcc_fct(const hdf5::Source& result, std::ostream& out, const Log& log) {
  const auto column = [&](const std::string& name) { return integers(result, "flows", name); };
  const Integers src = column("src");
  const Integers dst = column("dst");
  const Integers bytes = column("bytes");
  const Integers start = column("start_ps");
  const Integers finish = column("finish_ps");
  const Integers ideal = column("ideal_ps");
  const Integers workload = column("workload");
  const Integers label =
      result.open("flows").has("label") ? column("label") : Integers(src.size(), -1);
  const std::vector<Bytes> payloads = payload_sizes(result);

  std::vector<std::size_t> rows;
  Integers source_port(src.size());
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> earlier;
  for (std::size_t row = 0; row < src.size(); ++row) {
    source_port[row] = (kFirstSourcePort + earlier[{src[row], dst.at(row)}]++) % 65'536;
    if (finish.at(row) != kNever && ideal.at(row) != kNever && src[row] != dst[row]) {
      rows.push_back(row);
    }
  }
  if (rows.size() < src.size()) {
    log.warning(
        fmt::format("{} of {} rows have no line: they are unfinished, stay on one host, or "
                    "are connections of many messages",
                    src.size() - rows.size(), src.size()));
  }

  StandaloneTimes times(result);
  Integers standalone(src.size());
  std::ranges::sort(rows, {}, [&](std::size_t row) { return src[row]; });
  for (const std::size_t row : rows) {
    standalone[row] =
        times.nanoseconds(src[row], dst[row], bytes.at(row), payloads.at(workload.at(row)));
  }
  std::ranges::sort(rows, {}, [&](std::size_t row) { return std::pair(finish[row], row); });
  for (const std::size_t row : rows) {
    out << fmt::format("{:08x} {:08x} {} {} {} {} {} {}\n", kFirstAddress + (src[row] * 256),
                       kFirstAddress + (dst[row] * 256), source_port[row],
                       label.at(row) < 0 ? kBackgroundPort : label[row], bytes[row],
                       start.at(row) / kNanosecond, (finish[row] - start[row]) / kNanosecond,
                       standalone[row]);
  }
}

void export_hpcc_pfc(const hdf5::Source& result, std::ostream& out) {
  const auto kinds = result.open("nodes").open("kind").read<std::string>();
  const Integers src = integers(result, "links", "src");
  const Integers port = integers(result, "links", "port");
  const Integers time = integers(result, "events", "time_ps");
  const Integers link = integers(result, "events", "link");
  const Integers code = integers(result, "events", "kind");
  const std::string meanings = result.open("events").open("kind").text_attribute("flag_meanings");
  const std::vector<std::string_view> names = split_words(meanings);
  for (std::size_t row = 0; row < time.size(); ++row) {
    const std::string_view kind = names.at(code.at(row));
    if (kind != "pause" && kind != "resume") continue;
    const std::int64_t node = src.at(link.at(row));
    out << fmt::format("{} {} {:d} {} {:d}\n", time[row] / kNanosecond, node,
                       kinds.at(node) != "host", port.at(link[row]) + 1, kind == "pause");
  }
}

}  // namespace netweave
