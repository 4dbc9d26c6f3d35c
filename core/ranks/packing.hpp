#pragma once

#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

// Values as bytes, between ranks that run the same program. A value is plain data, a string, or a
// vector or pair of values. Any other type lists its fields once for both directions, in a member
// `static void fields(auto& self, auto& archive) { archive(self.one, self.other); }`.
namespace netweave {

class Packer {
 public:
  // Appends to `bytes`, which must outlive it.
  explicit Packer(std::vector<std::byte>& bytes) : bytes_(&bytes) {}

  void operator()(const auto&... values) { (put(values), ...); }
  void put_bytes(std::span<const std::byte> bytes) {
    bytes_->insert(bytes_->end(), bytes.begin(), bytes.end());
  }
  [[nodiscard]] std::size_t size() const { return bytes_->size(); }

 private:
  template <class Value>
  void put(const Value& value) {
    if constexpr (requires { value.second; }) {
      (*this)(value.first, value.second);
    } else if constexpr (std::is_trivially_copyable_v<Value>) {
      put_bytes(std::as_bytes(std::span(&value, 1)));
    } else if constexpr (requires { value.capacity(); }) {
      put(value.size());
      if constexpr (std::is_trivially_copyable_v<typename Value::value_type>) {
        put_bytes(std::as_bytes(std::span(value)));
      } else {
        for (const auto& element : value) put(element);
      }
    } else {
      Value::fields(value, *this);
    }
  }

  std::vector<std::byte>* bytes_;
};

class Unpacker {
 public:
  explicit Unpacker(std::span<const std::byte> bytes) : left_(bytes) {}

  void operator()(auto&... values) { (get(values), ...); }
  template <class Value>
  Value take() {
    Value value{};
    get(value);
    return value;
  }
  void take_bytes(std::span<std::byte> bytes) {
    require(bytes.size());
    if (!bytes.empty()) std::memcpy(bytes.data(), left_.data(), bytes.size());
    left_ = left_.subspan(bytes.size());
  }
  [[nodiscard]] bool at_end() const { return left_.empty(); }

 private:
  void require(std::size_t bytes) const {
    if (bytes > left_.size()) throw std::logic_error("a message between ranks is too short");
  }
  template <class Value>
  void get(Value& value) {
    if constexpr (requires { value.second; }) {
      (*this)(value.first, value.second);
    } else if constexpr (std::is_trivially_copyable_v<Value>) {
      take_bytes(std::as_writable_bytes(std::span(&value, 1)));
    } else if constexpr (requires { value.capacity(); }) {
      const auto size = take<std::size_t>();
      require(size);
      value.resize(size);
      if constexpr (std::is_trivially_copyable_v<typename Value::value_type>) {
        take_bytes(std::as_writable_bytes(std::span(value)));
      } else {
        for (auto& element : value) get(element);
      }
    } else {
      Value::fields(value, *this);
    }
  }

  std::span<const std::byte> left_;
};

}  // namespace netweave
