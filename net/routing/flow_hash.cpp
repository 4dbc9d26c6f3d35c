#include "net/routing/flow_hash.hpp"

#include <array>
#include <boost/crc.hpp>

namespace netweave {
namespace {

const SectionRegistration hash_section{{
    .name = "hash",
    .help = "A switch's hash of the packet header.",
    .parameters =
        {
            {"function", Type::choice, "mix",
             "Mix is ideal; the others are linear, so a seed only renames their outputs",
             "mix crc32 crc16 xor"},
            {"fields", Type::choice, "[src, dst, port]",
             "The addresses and the source port, which carries the entropy", "src dst port", true},
            {"seed", Type::integer, "auto",
             "One seed for all these switches; auto gives each its own", "0.."},
        },
}};

template <class Crc>
std::uint32_t checksum(std::span<const unsigned char> bytes, std::uint64_t seed) {
  Crc crc(static_cast<Crc::value_type>(seed));
  crc.process_bytes(bytes.data(), bytes.size());
  return static_cast<std::uint32_t>(crc.checksum());
}

}  // namespace

FlowHash::FlowHash(const Settings& settings) : has_fixed_seed_(settings.has("seed")) {
  if (has_fixed_seed_) seed_ = settings.integer("seed");
  for (const std::string& field : settings.texts("fields")) {
    if (field == "src") address_mask_ |= 0xffffffff00000000U;
    if (field == "dst") address_mask_ |= 0xffffffffU;
    if (field == "port") port_mask_ = 0xffff;
  }
  const std::string& function = settings.text("function");
  if (function == "crc32") function_ = Function::crc32;
  if (function == "crc16") function_ = Function::crc16;
  if (function == "xor") function_ = Function::exclusive_or;
}

FlowHash FlowHash::at(const SwitchView& view) const {
  FlowHash hash = *this;
  if (!has_fixed_seed_) hash.seed_ = Random(view.seed, 0, "hash").bits();
  return hash;
}

std::uint32_t FlowHash::linear_hash(std::uint64_t addresses, std::uint16_t port) const {
  if (function_ == Function::exclusive_or) {
    const auto folded = static_cast<std::uint32_t>((addresses >> 32U) ^ addresses ^ port ^ seed_);
    return (folded ^ (folded >> 16U)) & 0xffffU;
  }
  std::array<unsigned char, 10> header{};
  for (unsigned i = 0; i < 8; ++i)
    header[i] = static_cast<unsigned char>(addresses >> (56 - (8 * i)));
  header[8] = static_cast<unsigned char>(port >> 8U);
  header[9] = static_cast<unsigned char>(port);
  return function_ == Function::crc32 ? checksum<boost::crc_32_type>(header, seed_)
                                      : checksum<boost::crc_ccitt_type>(header, seed_);
}

}  // namespace netweave
