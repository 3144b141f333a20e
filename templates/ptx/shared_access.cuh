// Predicated accesses to shared memory by its 32-bit addresses. In C++ the compiler would branch around each access,
// and work out the address of the block's shared memory again inside the branch.
#pragma once

#include "ptx/types.cuh"

/// The registers of a value of 1 to 16 bytes. A short one is extended with zeros.
template <int bytes>
using Bits = Vector<u32, larger(bytes / 4, 1)>;

#define IF_WANTED(operand, instruction) "{\n.reg .pred p;\nsetp.ne.u32 p, " operand ", 0;\n@p " instruction ";\n}"

/// Gives zeros unless the value is `wanted`.
template <int bytes>
DEVICE Bits<bytes> load_shared(u32 address, bool wanted = true) {
  Bits<bytes> bits = {};
  u32* const at = bits.at;
  if constexpr (bytes == 1) {
    asm volatile(IF_WANTED("%2", "ld.shared.u8 %0, [%1]") : "+r"(at[0]) : "r"(address), "r"(u32{wanted}) : "memory");
  } else if constexpr (bytes == 2) {
    asm volatile(IF_WANTED("%2", "ld.shared.u16 %0, [%1]") : "+r"(at[0]) : "r"(address), "r"(u32{wanted}) : "memory");
  } else if constexpr (bytes == 4) {
    asm volatile(IF_WANTED("%2", "ld.shared.u32 %0, [%1]") : "+r"(at[0]) : "r"(address), "r"(u32{wanted}) : "memory");
  } else if constexpr (bytes == 8) {
    asm volatile(IF_WANTED("%3", "ld.shared.v2.u32 {%0, %1}, [%2]")
                 : "+r"(at[0]), "+r"(at[1])
                 : "r"(address), "r"(u32{wanted})
                 : "memory");
  } else {
    asm volatile(IF_WANTED("%5", "ld.shared.v4.u32 {%0, %1, %2, %3}, [%4]")
                 : "+r"(at[0]), "+r"(at[1]), "+r"(at[2]), "+r"(at[3])
                 : "r"(address), "r"(u32{wanted})
                 : "memory");
  }
  return bits;
}

template <int bytes>
DEVICE void store_shared(u32 address, Bits<bytes> bits, bool wanted) {
  static_assert(bytes >= 2);
  const u32* const at = bits.at;
  if constexpr (bytes == 2) {
    asm volatile(IF_WANTED("%1", "st.shared.u16 [%0], %2")::"r"(address), "r"(u32{wanted}), "r"(at[0]) : "memory");
  } else if constexpr (bytes == 4) {
    asm volatile(IF_WANTED("%1", "st.shared.u32 [%0], %2")::"r"(address), "r"(u32{wanted}), "r"(at[0]) : "memory");
  } else if constexpr (bytes == 8) {
    asm volatile(IF_WANTED("%1", "st.shared.v2.u32 [%0], {%2, %3}")::"r"(address), "r"(u32{wanted}), "r"(at[0]),
                 "r"(at[1])
                 : "memory");
  } else {
    asm volatile(IF_WANTED("%1", "st.shared.v4.u32 [%0], {%2, %3, %4, %5}")::"r"(address), "r"(u32{wanted}), "r"(at[0]),
                 "r"(at[1]), "r"(at[2]), "r"(at[3])
                 : "memory");
  }
}

#undef IF_WANTED

/// Emits no instruction, but keeps the compiler from taking the sum that gave this value apart.
DEVICE u32 kept_whole(u32 value) {
  asm("" : "+r"(value));
  return value;
}

template <class T>
DEVICE T from_bits(Bits<sizeof(T)> bits) {
  T value;
  memcpy(&value, &bits, sizeof(T));
  return value;
}

template <class T>
DEVICE Bits<sizeof(T)> to_bits(T value) {
  Bits<sizeof(T)> bits = {};
  memcpy(&bits, &value, sizeof(T));
  return bits;
}
