#include "core/io/hdf5.hpp"

#include <hdf5.h>
#include <hdf5_hl.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <string_view>
#include <unordered_map>

#include "core/io/chunk_packer.hpp"

namespace netweave::hdf5 {
namespace {

static_assert(std::is_same_v<hid_t, std::int64_t>);
static_assert(sizeof(hobj_ref_t) == sizeof(std::uint64_t));

constexpr unsigned kCreationOrder = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
// Setting up zlib costs more than it saves on a smaller chunk.
constexpr std::size_t kLeastValuesToCompress = 1024;

herr_t keep_innermost(unsigned depth, const H5E_error2_t* error, void* cause) {
  if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(cause) = error->desc;
  return 0;
}

template <class Result>
Result check(Result result) {
  if (result >= 0) return result;
  std::string cause = "the HDF5 library failed";
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  // A failed system call is described with a dozen fields, of which users need this one.
  constexpr std::string_view kField = "error message = '";
  if (const std::size_t field = cause.find(kField); field != std::string::npos) {
    const std::size_t start = field + kField.size();
    cause = cause.substr(start, cause.find('\'', start) - start);
  }
  throw Error(cause);
}

hid_t make_text_type() {
  const hid_t text = check(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(text, H5T_VARIABLE));
  check(H5Tset_cset(text, H5T_CSET_UTF8));
  return text;
}

// Types are made once and never closed: a small file has hundreds of objects, and little else.
hid_t type_of(Element element) {
  if (element == Element::int8) return H5T_NATIVE_INT8;
  if (element == Element::int64) return H5T_NATIVE_INT64;
  if (element == Element::float64) return H5T_NATIVE_DOUBLE;
  static const hid_t text = make_text_type();
  return text;
}

Handle creation_properties(hid_t kind) {
  Handle properties(H5Pcreate(kind));
  check(H5Pset_obj_track_times(properties.id(), false));
  return properties;
}

// To convert text the library would clear a buffer of 1 MiB, which costs more than a short write.
Handle transfer_properties(std::size_t values) {
  constexpr std::size_t kBytesPerValue = 16;
  Handle properties(H5Pcreate(H5P_DATASET_XFER));
  check(H5Pset_buffer(properties.id(), std::max<std::size_t>(values * kBytesPerValue, 4096),
                      nullptr, nullptr));
  return properties;
}

Handle scalar_space() { return Handle(H5Screate(H5S_SCALAR)); }

void write_attribute(hid_t owner, const char* name, hid_t type, const Handle& space,
                     const void* values) {
  const Handle attribute(H5Acreate2(owner, name, type, space.id(), H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute.id(), type, values));
}

Handle list_space(hsize_t size) { return Handle(H5Screate_simple(1, &size, nullptr)); }

}  // namespace

// When a chunk is written depends only on the chunks before it, and so does its place in the file.
class ChunkQueue {
 public:
  explicit ChunkQueue(int threads) : packer_(threads) {}

  void add(hid_t dataset, std::array<hsize_t, 2> start, ChunkPacker::Chunk values,
           std::size_t value_bytes) {
    constexpr std::size_t kMostWaiting = 64;
    if (waiting_.size() == kMostWaiting) write_oldest();
    check(H5Iinc_ref(dataset));
    waiting_.push_back({Handle(dataset), start});
    packer_.add(std::move(values), value_bytes);
  }

  void flush() {
    while (!waiting_.empty()) write_oldest();
    packer_.rest();
  }

 private:
  struct Place {
    Handle dataset;
    std::array<hsize_t, 2> start;
  };

  void write_oldest() {
    const Place place = std::move(waiting_.front());
    waiting_.pop_front();
    const ChunkPacker::Chunk chunk = packer_.take();
    check(H5Dwrite_chunk(place.dataset.id(), H5P_DEFAULT, 0, place.start.data(), chunk.size(),
                         chunk.data()));
  }

  ChunkPacker packer_;
  std::deque<Place> waiting_;
};

Handle::Handle(std::int64_t id) : id_(check(id)) {}

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

void Handle::close() { check(H5Idec_ref(std::exchange(id_, -1))); }

void Object::set_attribute(const char* name, const std::string& text) const {
  const std::array pointer{text.c_str()};
  write_attribute(id(), name, type_of(Element::text), scalar_space(),
                  static_cast<const void*>(&pointer));
}

void Object::set_attribute(const char* name, std::int64_t value) const {
  write_attribute(id(), name, type_of(Element::int64), scalar_space(), &value);
}

void Object::set_attribute(const char* name, std::span<const std::int8_t> values) const {
  write_attribute(id(), name, type_of(Element::int8), list_space(values.size()), values.data());
}

void Object::set_real_attribute(const char* name, double value) const {
  write_attribute(id(), name, type_of(Element::float64), scalar_space(), &value);
}

void Dataset::append_blank(std::size_t rows) {
  rows_ += rows;
  const std::array<hsize_t, 2> extent{rows_, columns_};
  check(H5Dset_extent(id(), extent.data()));
}

bool Dataset::starts_packed_chunk() {
  if (!chunks_) return false;
  if (rows_ % chunk_rows_ == 0) return true;
  chunks_->flush();  // the library has to read the chunk's first rows back
  return false;
}

void Dataset::pack_chunk(const void* values, std::size_t rows, std::size_t row,
                         std::size_t column) {
  const std::size_t bytes = element_ == Element::int8 ? 1 : sizeof(std::int64_t);
  const std::size_t columns = std::max<std::size_t>(columns_, 1);
  const std::size_t height = std::min(chunk_rows_, rows - row);
  const std::size_t width = std::min(chunk_columns_, columns - column);
  ChunkPacker::Chunk chunk(chunk_rows_ * chunk_columns_ * bytes);
  for (std::size_t at = 0; fill_ != 0 && at < chunk.size(); at += bytes)
    std::memcpy(&chunk[at], &fill_, bytes);
  const auto* from =
      static_cast<const unsigned char*>(values) + (((row * columns) + column) * bytes);
  if (chunk_columns_ == columns) {
    std::memcpy(chunk.data(), from, height * columns * bytes);
  } else {
    for (std::size_t line = 0; line < height; ++line)
      std::memcpy(&chunk[line * chunk_columns_ * bytes], from + (line * columns * bytes),
                  width * bytes);
  }
  chunks_->add(id(), {rows_ - rows + row, column}, std::move(chunk), bytes);
}

void Dataset::write_rows(const void* values, std::size_t rows) {
  if (rows == 0) return;
  if (starts_packed_chunk()) {
    append_blank(rows);
    for (std::size_t row = 0; row < rows; row += chunk_rows_) {
      for (std::size_t column = 0; column < std::max<std::size_t>(columns_, 1);
           column += chunk_columns_)
        pack_chunk(values, rows, row, column);
    }
    return;
  }
  const std::array<hsize_t, 2> start{rows_, 0};
  const std::array<hsize_t, 2> count{rows, columns_};
  append_blank(rows);
  const Handle source(H5Screate_simple(columns_ == 0 ? 1 : 2, count.data(), nullptr));
  const Handle target(H5Dget_space(id()));
  check(H5Sselect_hyperslab(target.id(), H5S_SELECT_SET, start.data(), nullptr, count.data(),
                            nullptr));
  const hid_t type = type_of(element_);
  const hid_t memory = source.id();
  if (element_ == Element::text) {
    check(H5Dwrite(id(), type, memory, target.id(), transfer_properties(rows).id(), values));
  } else {
    check(H5Dwrite(id(), type, memory, target.id(), H5P_DEFAULT, values));
  }
}

std::vector<Dataset::HeapId> Dataset::store_texts(std::span<const char* const> texts) {
  const hsize_t first = rows_;
  write_rows(static_cast<const void*>(texts.data()), texts.size());
  rows_ = first;
  hsize_t size = 0;
  check(H5Dget_chunk_storage_size(id(), &first, &size));
  std::vector<Bytef> stored(size);
  std::uint32_t skipped_filters = 0;
#if H5_VERSION_GE(2, 0, 0)
  std::size_t room = stored.size();
  check(H5Dread_chunk2(id(), H5P_DEFAULT, &first, &skipped_filters, stored.data(), &room));
#else
  check(H5Dread_chunk(id(), H5P_DEFAULT, &first, &skipped_filters, stored.data()));
#endif
  std::vector<HeapId> ids(shared_rows_);
  auto* const bytes = reinterpret_cast<Bytef*>(ids.data());
  const uLongf expected = ids.size() * sizeof(HeapId);
  uLongf length = expected;
  if (skipped_filters != 0 && size == expected) {
    std::ranges::copy(stored, bytes);
  } else if (uncompress(bytes, &length, stored.data(), size) != Z_OK || length != expected) {
    throw Error("the HDF5 library stores text in an unknown way");
  }
  return ids;
}

// The library would put each row's text in the heap anew, where nothing is compressed. A chunk that
// is written directly can repeat a heap id, and is still an ordinary column of strings to a reader.
void Dataset::write_shared(std::span<const char* const> texts) {
  if (texts.empty()) return;
  if (rows_ % shared_rows_ != 0 || texts.size() > shared_rows_)
    throw std::logic_error("shared text was not written by chunks");
  std::unordered_map<const char*, HeapId*> by_address;
  std::vector<const HeapId*> of_row;
  of_row.reserve(texts.size());
  std::vector<const char*> fresh;
  for (const char* text : texts) {
    HeapId*& known = by_address[text];
    if (known == nullptr) {
      const auto [found, is_new] = heap_ids_.try_emplace(text);
      if (is_new) fresh.push_back(text);
      known = &found->second;
    }
    of_row.push_back(known);
  }
  if (!fresh.empty()) {
    const std::vector<HeapId> ids = store_texts(fresh);
    for (std::size_t index = 0; index < fresh.size(); ++index)
      *by_address[fresh[index]] = ids[index];
  }

  std::vector<HeapId> chunk(shared_rows_);
  std::ranges::transform(of_row, chunk.begin(), [](const HeapId* known) { return *known; });
  const uLong length = chunk.size() * sizeof(HeapId);
  uLongf size = compressBound(length);
  std::vector<Bytef> packed(size);
  if (compress2(packed.data(), &size, reinterpret_cast<const Bytef*>(chunk.data()), length, 1) !=
      Z_OK)
    throw std::bad_alloc();
  const hsize_t first = rows_;
  append_blank(texts.size());
  check(H5Dwrite_chunk(id(), H5P_DEFAULT, 0, &first, size, packed.data()));
}

void Dataset::append_sparse(std::span<const std::int64_t> values) {
  const bool packs = starts_packed_chunk();
  const std::size_t width = chunk_columns_;
  const std::array<hsize_t, 2> whole{values.size() / columns_, columns_};
  const hsize_t first_row = rows_;
  append_blank(whole[0]);
  const Handle source(H5Screate_simple(2, whole.data(), nullptr));
  const Handle target(H5Dget_space(id()));
  for (hsize_t column = 0; column < columns_; column += width) {
    const std::array<hsize_t, 2> count{whole[0], std::min<hsize_t>(width, columns_ - column)};
    std::int64_t bits = 0;
    for (hsize_t row = 0; row < whole[0] && bits == 0; ++row) {
      for (const std::int64_t value : values.subspan((row * columns_) + column, count[1]))
        bits |= value ^ fill_;
    }
    if (bits == 0) continue;
    if (packs) {
      for (hsize_t row = 0; row < whole[0]; row += chunk_rows_)
        pack_chunk(values.data(), whole[0], row, column);
      continue;
    }
    for (const auto& [space, row] :
         {std::pair(source.id(), hsize_t{0}), {target.id(), first_row}}) {
      const std::array<hsize_t, 2> start{row, column};
      check(
          H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
    }
    check(H5Dwrite(id(), H5T_NATIVE_INT64, source.id(), target.id(), H5P_DEFAULT, values.data()));
  }
}

void Dataset::make_scale(const char* name) const { check(H5DSset_scale(id(), name)); }

std::uint64_t Dataset::reference() const {
  std::uint64_t address = 0;
  check(H5Rcreate(&address, id(), ".", H5R_OBJECT, -1));
  return address;
}

// This and list_users write the two attributes of the dimension scale specification.
// H5DSattach_scale would open every earlier user of a scale for each new one.
void Dataset::attach_scales(std::initializer_list<Dataset*> scales) const {
  std::vector<std::uint64_t> addresses;
  addresses.reserve(scales.size());
  std::vector<hvl_t> lists;
  for (Dataset* scale : scales) {
    scale->users_.push_back({reference(), static_cast<int>(lists.size())});
    lists.push_back({1, &addresses.emplace_back(scale->reference())});
  }
  static const hid_t type = check(H5Tvlen_create(H5T_STD_REF_OBJ));
  write_attribute(id(), DIMENSION_LIST, type, list_space(lists.size()), lists.data());
}

void Dataset::list_users() const {
  const Handle type(H5Tcreate(H5T_COMPOUND, sizeof(User)));
  check(H5Tinsert(type.id(), "dataset", offsetof(User, dataset), H5T_STD_REF_OBJ));
  check(H5Tinsert(type.id(), "dimension", offsetof(User, dimension), H5T_NATIVE_INT));
  write_attribute(id(), REFERENCE_LIST, type.id(), list_space(users_.size()), users_.data());
}

Dataset::~Dataset() {
  try {
    if (!users_.empty()) list_users();
  } catch (const std::exception&) {
    return;
  }
}

Group Group::create_file(const std::string& path, int threads) {
  // The library's exit handler would close again, and crash on, a file that a full disk broke.
  H5dont_atexit();
  check(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr));

  const Handle creation = creation_properties(H5P_FILE_CREATE);
  check(H5Pset_link_creation_order(creation.id(), kCreationOrder));
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_libver_bounds(access.id(), H5F_LIBVER_V110, H5F_LIBVER_V110));
  // Some cluster file systems refuse locks, and nobody else has the file while it is written.
  check(H5Pset_file_locking(access.id(), false, true));
  // Chunks are written whole and once, so a cache would only hold memory and put off errors.
  check(H5Pset_cache(access.id(), 0, 0, 0, 1));
  return {H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation.id(), access.id()),
          std::make_shared<ChunkQueue>(threads)};
}

void Group::complete_file() {
  chunks_->flush();
  close();
}

Group Group::add_group(const char* name) const {
  const Handle creation = creation_properties(H5P_GROUP_CREATE);
  check(H5Pset_link_creation_order(creation.id(), kCreationOrder));
  return {H5Gcreate2(id(), name, H5P_DEFAULT, creation.id(), H5P_DEFAULT), chunks_};
}

Dataset Group::add_dataset(const char* name, Element element, const Layout& layout) const {
  const int rank = layout.columns == 0 ? 1 : 2;
  const std::array<hsize_t, 2> extent{0, layout.columns};
  const std::array<hsize_t, 2> limit{H5S_UNLIMITED, layout.columns};
  const std::array<hsize_t, 2> chunk{layout.chunk_rows, rank == 1 ? 1 : layout.chunk_columns};
  const Handle space(H5Screate_simple(rank, extent.data(), limit.data()));
  const Handle creation = creation_properties(H5P_DATASET_CREATE);
  check(H5Pset_chunk(creation.id(), rank, chunk.data()));
  if (layout.fill != 0) check(H5Pset_fill_value(creation.id(), H5T_NATIVE_INT64, &layout.fill));
  std::shared_ptr<ChunkQueue> chunks;
  if (layout.shares_text) {
    check(H5Pset_deflate(creation.id(), 1));
  } else if (element != Element::text && chunk[0] * chunk[1] >= kLeastValuesToCompress) {
    check(H5Pset_shuffle(creation.id()));
    check(H5Pset_deflate(creation.id(), ChunkPacker::kLevel));
    chunks = chunks_;
  }
  const hid_t type = type_of(element);
  return {H5Dcreate2(id(), name, type, space.id(), H5P_DEFAULT, creation.id(), H5P_DEFAULT),
          element, layout, std::move(chunks)};
}

Object Group::add_text(const char* name, const std::string& text) const {
  const hid_t type = type_of(Element::text);
  const Handle space = scalar_space();
  const Handle creation = creation_properties(H5P_DATASET_CREATE);
  Object dataset(H5Dcreate2(id(), name, type, space.id(), H5P_DEFAULT, creation.id(), H5P_DEFAULT));
  const std::array pointer{text.c_str()};
  check(H5Dwrite(dataset.id(), type, H5S_ALL, H5S_ALL, transfer_properties(1).id(),
                 static_cast<const void*>(&pointer)));
  return dataset;
}

}  // namespace netweave::hdf5
