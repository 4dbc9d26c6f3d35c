#include "engines/flow/flow_rows.hpp"

#include <algorithm>

namespace netweave {
namespace {

// The destinations of a tree get what any one of its sources sends.
void write_tree_ends(const Connection& source, ConnectionTable& table) {
  const Tree& tree = table.trees.trees[table.trees.members[source.tree_member].tree];
  for (std::uint32_t row = tree.first_member; row < tree.first_member + tree.members; ++row) {
    std::unique_ptr<TreeEnd>& end = table.tree_ends[row];
    if (!end) end = std::make_unique<TreeEnd>();
    end->delivered_bytes.reported = source.delivered_bytes;
    end->messages_delivered.reported = source.messages_delivered;
    end->delivered = source.delivered;
  }
}

}  // namespace

// Each call counts as one message.
void write_connection_rows(const CallGroup& group, const FluidNetwork& network,
                           ConnectionTable& table) {
  const Strand* under_way = group.strand() == kNoId ? nullptr : &network.strands()[group.strand()];
  for (const auto& [call, repeated] : group.repeated()) {
    const bool is_under_way = under_way != nullptr && under_way->transfer == &repeated.transfer;
    const std::int64_t begun = repeated.ended + (is_under_way ? 1 : 0);
    const double progress = is_under_way ? under_way->progress_at(network.now()) : 0;
    if (begun == 0) continue;
    for (const auto& [connection, bytes, framing] : repeated.transfer.payloads) {
      Connection& row = table.connections[connection];
      row.bytes += begun * (bytes + framing);
      row.framing += begun * framing;
      row.delivered_bytes += (repeated.ended * (bytes + framing)) +
                             static_cast<Bytes>(progress * static_cast<double>(bytes + framing));
      row.messages_sent += static_cast<std::uint32_t>(begun);
      row.messages_acknowledged = row.messages_delivered +=
          static_cast<std::uint32_t>(repeated.ended);
      row.start =
          row.start == kNever ? repeated.first_start : std::min(row.start, repeated.first_start);
      row.finish = row.delivered = std::max(row.delivered, repeated.last_finish);
      row.has_failed |= is_under_way && network.outages().has_given_up(group.strand());
      if (row.is_of_tree() &&
          table.trees.trees[table.trees.members[row.tree_member].tree].blank.connection ==
              connection)
        write_tree_ends(row, table);
    }
  }
}

}  // namespace netweave
