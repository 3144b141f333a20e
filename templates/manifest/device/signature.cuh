// Compares a kernel's parameters with a manifest's arguments. In C++11, and with names that no user's macro has.
#pragma once

template <bool autotune_holds>
struct AutotuneTruth {
  static constexpr bool autotune_value = autotune_holds;
};

/// Of a struct, such as __half or float4, nothing is known.
template <class AutotuneType, bool autotune_is_real>
struct AutotuneIsOfKind : AutotuneTruth<__is_class(AutotuneType) || __is_union(AutotuneType) || !autotune_is_real> {};
template <bool autotune_is_real>
struct AutotuneIsOfKind<float, autotune_is_real> : AutotuneTruth<autotune_is_real> {};
template <bool autotune_is_real>
struct AutotuneIsOfKind<double, autotune_is_real> : AutotuneTruth<autotune_is_real> {};

template <bool autotune_is_real, unsigned autotune_bytes>
struct AutotuneScalar {};
template <bool autotune_is_real, unsigned autotune_bytes>
struct AutotunePointer {};
using AutotuneTensorMap = AutotuneScalar<true, 128>;

/// Memory may also be seen as structs or as bytes, and narrow floating-point types as their bits.
template <class AutotuneType, class AutotuneWanted, bool = __is_class(AutotuneType) || __is_union(AutotuneType)>
struct AutotuneHolds : AutotuneTruth<true> {};
template <class AutotuneType, bool autotune_is_real, unsigned autotune_bytes>
struct AutotuneHolds<AutotuneType, AutotunePointer<autotune_is_real, autotune_bytes>, false> {
  template <class AutotuneElement>
  static constexpr bool autotune_fits(const volatile AutotuneElement* /*element*/) {
    return __is_class(AutotuneElement) || __is_union(AutotuneElement) || sizeof(AutotuneElement) == 1 ||
           (sizeof(AutotuneElement) == autotune_bytes &&
            AutotuneIsOfKind<AutotuneElement, (autotune_is_real && autotune_bytes > 2)>::autotune_value);
  }
  template <class AutotuneElement, unsigned long autotune_length>
  static constexpr bool autotune_fits(const volatile AutotuneElement (* /*array*/)[autotune_length]) {
    return autotune_fits(static_cast<AutotuneElement*>(nullptr));
  }
  static constexpr bool autotune_fits(const volatile void* /*anything*/) { return true; }

  static constexpr bool autotune_value = autotune_fits(static_cast<AutotuneType*>(nullptr));
};

template <class AutotuneType, class AutotuneWanted>
struct AutotuneIs : AutotuneTruth<false> {};
template <class AutotuneType, bool autotune_is_real, unsigned autotune_bytes>
struct AutotuneIs<AutotuneType, AutotuneScalar<autotune_is_real, autotune_bytes>>
    : AutotuneTruth<sizeof(AutotuneType) == autotune_bytes &&
                    AutotuneIsOfKind<AutotuneType, autotune_is_real>::autotune_value> {};
template <class AutotuneType, bool autotune_is_real, unsigned autotune_bytes>
struct AutotuneIs<AutotuneType*, AutotuneScalar<autotune_is_real, autotune_bytes>> : AutotuneTruth<false> {};
template <class AutotuneType, bool autotune_is_real, unsigned autotune_bytes>
struct AutotuneIs<AutotuneType*, AutotunePointer<autotune_is_real, autotune_bytes>>
    : AutotuneHolds<AutotuneType, AutotunePointer<autotune_is_real, autotune_bytes>> {};

template <class AutotuneFunction>
struct AutotuneCount {
  static constexpr int autotune_value = -1;
};
template <class... AutotuneTypes>
struct AutotuneCount<void (*)(AutotuneTypes...)> {
  static constexpr int autotune_value = sizeof...(AutotuneTypes);
};

/// A parameter that is missing is the count's to report.
template <class AutotuneFunction, unsigned autotune_place, class AutotuneWanted>
struct AutotuneTakes : AutotuneTruth<true> {};
template <class AutotuneFirst, class... AutotuneRest, class AutotuneWanted>
struct AutotuneTakes<void (*)(AutotuneFirst, AutotuneRest...), 0, AutotuneWanted>
    : AutotuneIs<AutotuneFirst, AutotuneWanted> {};
template <class AutotuneFirst, class... AutotuneRest, unsigned autotune_place, class AutotuneWanted>
struct AutotuneTakes<void (*)(AutotuneFirst, AutotuneRest...), autotune_place, AutotuneWanted>
    : AutotuneTakes<void (*)(AutotuneRest...), autotune_place - 1, AutotuneWanted> {};
