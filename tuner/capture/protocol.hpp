// What the library that is injected into a program and `autotune capture` say to each other, over a Unix socket. Each
// event has a connection of its own. Messages are framed as by `Channel`: a 64-bit length, then the bytes.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace autotune::capture {

inline constexpr const char* socket_variable = "AUTOTUNE_CAPTURE_SOCKET";

/// The program's first message. The comments list the fields that follow the kind.
enum class Event : uint8_t {
  Started,        // Why launches cannot be watched, or nothing.
  Compiled,       // Thread, source, options.
  Loaded,         // Thread, process, module.
  GraphLaunched,  // None.
  Launching,      // The kernel's mangled name, and whether its stream is being captured in a graph.
};

/// The tuner's replies to `Launching`. The first three end the connection. The program answers each of the others with
/// an error's text, or with an empty text and the fields after the colon.
enum class Request : uint8_t {
  Continue,         // This kernel's next launch is to be reported too.
  IgnoreKernel,     // It is not.
  IgnoreAll,        // Nothing more is.
  Run,              // : nothing, once the kernel has ended
  Describe,         // : LaunchShape, each argument's bytes, the cubins that have anonymous namespaces
  Locate,           // addresses : the Allocation around the first of them that has one, and that one's index
  FindVariable,     // name : address and size, or zeros
  Read,             // address, size : bytes
  DescribeTexture,  // handle : TextureShape
  ReadArray,        // a texture's handle, the size of a texel : bytes
};

struct LaunchShape {
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  std::array<uint32_t, 3> cluster{};  // Zeros unless the launch names one.
  uint32_t shared_bytes = 0;
  bool is_cooperative = false;
  int32_t device = 0;
  int32_t architecture = 0;  // 90 for sm_90.
  int64_t process = 0;
  uint64_t module = 0;
};

struct Allocation {
  enum class Kind : uint8_t { None, Device, Managed, Host };

  Kind kind = Kind::None;
  int32_t device = 0;
  uint64_t start = 0;
  uint64_t size = 0;
};

struct TextureShape {
  CUDA_RESOURCE_DESC resource{};
  CUDA_TEXTURE_DESC sampling{};
  CUDA_ARRAY3D_DESCRIPTOR array{};
};

/// Fields in order: plain values, texts and lists of either.
class Message {
 public:
  template <class... Fields>
  static std::string of(const Fields&... fields) {
    std::string bytes;
    (append(bytes, fields), ...);
    return bytes;
  }

  explicit Message(std::string bytes) : bytes_(std::move(bytes)) {}

  template <class Field>
  Field take() {
    if constexpr (std::is_trivially_copyable_v<Field>) {
      Field field;
      std::memcpy(&field, take_bytes(sizeof field).data(), sizeof field);
      return field;
    } else if constexpr (std::is_same_v<Field, std::string>) {
      return std::string(take_bytes(take<uint64_t>()));
    } else {
      Field list;
      for (auto left = take<uint64_t>(); left > 0; --left) list.push_back(take<typename Field::value_type>());
      return list;
    }
  }

 private:
  template <class Field>
  static void append(std::string& bytes, const Field& field) {
    if constexpr (std::is_trivially_copyable_v<Field>) {
      static_assert(!std::is_pointer_v<Field> && !std::is_array_v<Field> && !std::is_same_v<Field, std::string_view>);
      bytes.append(reinterpret_cast<const char*>(&field), sizeof field);
    } else {
      append(bytes, uint64_t{field.size()});
      if constexpr (std::is_same_v<Field, std::string>) {
        bytes += field;
      } else {
        for (const auto& item : field) append(bytes, item);
      }
    }
  }

  std::string_view take_bytes(size_t count) {
    if (count > bytes_.size() - taken_) throw std::runtime_error("a message from the capture library is cut short");
    taken_ += count;
    return std::string_view(bytes_).substr(taken_ - count, count);
  }

  std::string bytes_;
  size_t taken_ = 0;
};

}  // namespace autotune::capture
