#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

// Writes HDF5 files that hold no timestamps, so that equal data gives equal bytes. The library
// must be called from one thread at a time.
namespace netweave::hdf5 {

// Its message is the system's cause where there is one, such as a full disk.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Element : std::uint8_t { int8, int64, float64, text };

template <class T>
constexpr Element element_of() {
  if constexpr (std::is_same_v<T, std::int8_t>) {
    return Element::int8;
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return Element::int64;
  } else if constexpr (std::is_same_v<T, double>) {
    return Element::float64;
  } else {
    static_assert(std::is_same_v<T, const char*>);
    return Element::text;
  }
}

// Owns an identifier of any type.
class Handle {
 public:
  // Throws where `id` is the library's sign of failure.
  explicit Handle(std::int64_t id);
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle();

  [[nodiscard]] std::int64_t id() const { return id_; }
  // Unlike the destructor, reports what could not be written.
  void close();

 private:
  std::int64_t id_;
};

// A group or a dataset.
class Object : public Handle {
 public:
  using Handle::Handle;

  void set_attribute(const char* name, const std::string& text) const;
  void set_attribute(const char* name, std::int64_t value) const;
  void set_attribute(const char* name, std::span<const std::int8_t> values) const;
  void set_real_attribute(const char* name, double value) const;
};

// How a dataset that grows by rows is stored. It is compressed chunk by chunk.
struct Layout {
  std::size_t chunk_rows = 1;
  std::size_t columns = 0;  // 0 for one dimension
  std::size_t chunk_columns = 0;
  // For text with few distinct values, each of which is then stored once. All appends but the last
  // must be of one whole chunk.
  bool shares_text = false;
  std::int64_t fill = 0;  // what the cells that were never written read as
};

// A file's compressed chunks that are yet to be written.
class ChunkQueue;

class Dataset : public Object {
 public:
  // `chunks` is null unless the dataset is shuffled and compressed.
  Dataset(std::int64_t id, Element element, const Layout& layout,
          std::shared_ptr<ChunkQueue> chunks)
      : Object(id),
        element_(element),
        columns_(layout.columns),
        fill_(layout.fill),
        shared_rows_(layout.shares_text ? layout.chunk_rows : 0),
        chunk_rows_(layout.chunk_rows),
        chunk_columns_(layout.columns == 0 ? 1 : layout.chunk_columns),
        chunks_(std::move(chunks)) {}
  Dataset(Dataset&&) noexcept = default;
  // A scale lists its users as it closes. complete_file() reports what cannot be written.
  ~Dataset();

  // Whole rows, of the type that the dataset was made with.
  template <class T>
  void append(std::span<const T> values) {
    if (element_of<T>() != element_) throw std::logic_error("a dataset got another type");
    if constexpr (element_of<T>() == Element::text) {
      if (shared_rows_ > 0) {
        write_shared(values);
        return;
      }
    }
    write_rows(static_cast<const void*>(values.data()),
               columns_ == 0 ? values.size() : values.size() / columns_);
  }
  // The same, but writes only the columns of chunks that are not all the fill value.
  void append_sparse(std::span<const std::int64_t> values);
  // Rows that read as the fill value and take neither time nor space.
  void append_blank(std::size_t rows);

  void make_scale(const char* name) const;
  // Once, with a scale for each dimension.
  void attach_scales(std::initializer_list<Dataset*> scales) const;

 private:
  struct User {
    std::uint64_t dataset;
    int dimension;
    int padding = 0;  // which is stored, and must not differ between runs
  };

  // How the file format stores a variable-length string: its length, and its place in a heap.
  using HeapId = std::array<unsigned char, 16>;

  [[nodiscard]] std::uint64_t reference() const;
  void list_users() const;
  void write_rows(const void* values, std::size_t rows);
  // Returns false if the rows have to go through the library's filters instead.
  bool starts_packed_chunk();
  // Of the rows that were added last, the chunk that begins at this row and column of `values`.
  void pack_chunk(const void* values, std::size_t rows, std::size_t row, std::size_t column);
  void write_shared(std::span<const char* const> texts);
  // Puts texts in the heap, by writing them to the rows that come next.
  std::vector<HeapId> store_texts(std::span<const char* const> texts);

  Element element_;
  std::size_t columns_;
  std::int64_t fill_;
  std::size_t shared_rows_;  // of a chunk, or 0 unless text is shared
  std::size_t chunk_rows_;
  std::size_t chunk_columns_;
  std::shared_ptr<ChunkQueue> chunks_;
  std::map<std::string, HeapId, std::less<>> heap_ids_;
  std::size_t rows_ = 0;
  std::vector<User> users_;
};

class Group : public Object {
 public:
  // The root of a new file. The number of threads that compress changes none of its bytes.
  static Group create_file(const std::string& path, int threads = 1);
  // To be called on the root, once all else in the file is closed.
  void complete_file();

  [[nodiscard]] Group add_group(const char* name) const;
  [[nodiscard]] Dataset add_dataset(const char* name, Element element, const Layout& layout) const;
  // A dataset of one string.
  [[nodiscard]] Object add_text(const char* name, const std::string& text) const;

 private:
  Group(std::int64_t id, std::shared_ptr<ChunkQueue> chunks)
      : Object(id), chunks_(std::move(chunks)) {}

  std::shared_ptr<ChunkQueue> chunks_;
};

}  // namespace netweave::hdf5
