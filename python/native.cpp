// The C API for the Python package. Addresses and streams are integers, and _native.pyi has the types.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <autotune/autotune.hpp>
#include <bit>

#include "cublas/control.hpp"

namespace autotune {
namespace {

namespace nb = nanobind;
using Address = uintptr_t;

void* pointer_to(Address address) { return std::bit_cast<void*>(address); }
autotune_stream stream_at(Address address) { return std::bit_cast<autotune_stream>(address); }

/// A first call may compile, and any call may wait for room in the stream's queue.
template <class Call>
auto without_gil(Call call) {
  const nb::gil_scoped_release released;
  return call();
}

void require_device(const autotune_selection& selection, int device) {
  if (selection.device == device) return;
  throw std::invalid_argument("the arrays are on GPU " + std::to_string(device) + ", but the stream is on GPU " +
                              std::to_string(selection.device) + "; name one of theirs with stream=");
}

void open_library(Library* library, const std::optional<std::string>& databases, bool never_compile, int32_t max_sms,
                  const std::optional<std::string>& record) {
  autotune_options options = AUTOTUNE_OPTIONS_INIT;
  options.databases = databases ? databases->c_str() : nullptr;
  options.never_compile = never_compile ? 1 : 0;
  options.max_sms = max_sms;
  options.record = record ? record->c_str() : nullptr;
  new (library) Library(options);
}

/// A product's arguments, with its groups if it has any.
struct Product : autotune_gemm_args {
  autotune_groups groups = AUTOTUNE_GROUPS_INIT;

  autotune_selection select(const Library& library, Address stream) const {
    if (groups.count == 0) return library.select(*this, stream_at(stream));
    return library.select_grouped(*this, groups, stream_at(stream));
  }

  autotune_status queue(const Library& library, Address stream) const {
    if (groups.count == 0) return autotune_gemm(library.handle(), this, stream_at(stream));
    return autotune_grouped(library.handle(), this, &groups, stream_at(stream));
  }
};

/// Alpha and beta in the precision that a product's type gives them.
class Scalars {
 public:
  Scalars(std::complex<double> alpha, std::complex<double> beta) : doubles_{alpha, beta} {}

  /// The arguments may point into this object.
  void put_into(autotune_gemm_args& args) {
    const bool is_complex = args.dtype == AUTOTUNE_C64 || args.dtype == AUTOTUNE_C128;
    if (!is_complex && (doubles_[0].imag() != 0 || doubles_[1].imag() != 0))
      throw std::invalid_argument("alpha and beta must be real, since a and b are");
    floats_ = {std::complex<float>(doubles_[0]), std::complex<float>(doubles_[1])};
    args.alpha = floats_[0].real(), args.beta = floats_[1].real();
    if (args.dtype == AUTOTUNE_C64) {
      args.alpha_pointer = &floats_.front(), args.beta_pointer = &floats_.back();
    } else if (args.dtype == AUTOTUNE_F64 || args.dtype == AUTOTUNE_C128) {
      args.alpha_pointer = &doubles_.front(), args.beta_pointer = &doubles_.back();
    }
  }

 private:
  std::array<std::complex<double>, 2> doubles_;
  std::array<std::complex<float>, 2> floats_;
};

void run_gemm(const Library& library, Product args, Address a, Address b, Address c, Address bias, Address scale_a,
              Address scale_b, Address ends, std::complex<double> alpha, std::complex<double> beta, int device,
              Address stream, nb::handle allocator) {
  args.a = pointer_to(a), args.b = pointer_to(b), args.c = pointer_to(c), args.bias = pointer_to(bias);
  args.scale_a = static_cast<const float*>(pointer_to(scale_a));
  args.scale_b = static_cast<const float*>(pointer_to(scale_b));
  args.groups.ends = static_cast<const int32_t*>(pointer_to(ends));
  Scalars scalars(alpha, beta);
  scalars.put_into(args);
  const bool has_allocator = !allocator.is_none();
  args.workspace_bytes = without_gil([&] {
    const autotune_selection selection = args.select(library, stream);
    require_device(selection, device);
    const size_t wanted = has_allocator ? selection.workspace_bytes : 0;
    if (wanted == 0) detail::check(args.queue(library, stream));
    return wanted;
  });
  if (args.workspace_bytes == 0) return;

  // The allocator is stream-ordered, so freed scratch is reused only after this stream's work.
  const nb::object scratch = allocator[0](args.workspace_bytes, stream);
  args.workspace = pointer_to(nb::cast<Address>(nb::int_(scratch)));
  const autotune_status status = without_gil([&] { return args.queue(library, stream); });
  allocator[1](scratch);
  detail::check(status);
}

/// The verdict's outcome, its speed, and whether it is final.
std::tuple<int32_t, double, bool> grouped_if_faster(const Library& library, Product args, Address a, Address b,
                                                    Address c, Address ends, Address stream) {
  args.a = pointer_to(a), args.b = pointer_to(b), args.c = pointer_to(c);
  args.groups.ends = static_cast<const int32_t*>(pointer_to(ends));
  autotune_verdict verdict = AUTOTUNE_VERDICT_INIT;
  detail::check(autotune_grouped_if_faster(library.handle(), &args, &args.groups, stream_at(stream), &verdict));
  return {verdict.outcome, verdict.speedup, verdict.is_final != 0};
}

/// For aligned operands. It is 0 if unknown.
double selected_speed(const Library& library, const Product& args, Address stream) {
  return args.select(library, stream).speedup;
}

/// The fields of the weights' format, and their bytes.
std::tuple<int32_t, int32_t, int32_t, int32_t, size_t> format_of(autotune_checkpoint checkpoint, bool has_zeros) {
  checkpoint.zero_points = has_zeros ? &checkpoint : nullptr;  // Only compared with null.
  const auto [format, bytes] = reordered(checkpoint);
  return {format.code, format.group_size, format.scale_dtype, format.zero_points, bytes};
}

void reorder(const Library& library, autotune_checkpoint checkpoint, Address values, Address scales, Address zeros,
             Address weights, Address stream) {
  checkpoint.values = pointer_to(values), checkpoint.scales = pointer_to(scales);
  checkpoint.zero_points = pointer_to(zeros);
  library.reorder(checkpoint, pointer_to(weights), stream_at(stream));
}

void attach_drop_in(const Library* library, int32_t math) {
  if (library == nullptr) return autotune_cublas_attach(nullptr, math);
  const cublas::Runtime runtime{library->handle(), autotune_gemm, autotune_gemm_if_faster, autotune_last_error};
  autotune_cublas_attach(&runtime, math);
}

nb::list describe_arguments(const UserKernel& kernel) {
  const autotune_signature& signature = kernel.signature();
  nb::list arguments;
  for (size_t i = 0; i < signature.arg_count; ++i)
    arguments.append(nb::make_tuple(signature.arg_names[i], signature.arg_dtypes[i], signature.arg_accesses[i]));
  return arguments;
}

std::vector<std::string> size_names(const UserKernel& kernel) {
  return {kernel.signature().size_names, kernel.signature().size_names + kernel.signature().size_count};
}

std::vector<int64_t> counts_of(const UserKernel& kernel, const std::vector<int64_t>& sizes, Address stream) {
  std::vector<int64_t> counts(kernel.signature().arg_count);
  detail::check(autotune_kernel_counts(kernel.handle(), sizes.data(), sizes.size(), counts.data(), counts.size(),
                                       stream_at(stream)));
  return counts;
}

/// The C++ wrapper takes sizes only as an initializer list.
autotune_selection select_kernel(const UserKernel& kernel, const std::vector<int64_t>& sizes, Address stream) {
  autotune_selection selection = AUTOTUNE_SELECTION_INIT;
  detail::check(autotune_kernel_select(kernel.handle(), sizes.data(), sizes.size(), stream_at(stream), &selection));
  return selection;
}

std::string selected_config(const UserKernel& kernel, const std::vector<int64_t>& sizes, Address stream) {
  return select_kernel(kernel, sizes, stream).config;
}

/// Each value is an address, or a scalar's bits.
void launch(const UserKernel& kernel, const std::vector<int64_t>& sizes, std::vector<uint64_t> values, int device,
            Address stream) {
  require_device(select_kernel(kernel, sizes, stream), device);
  std::vector<void*> args;
  args.reserve(values.size());
  for (uint64_t& value : values) args.push_back(&value);
  detail::check(
      autotune_launch(kernel.handle(), sizes.data(), sizes.size(), args.data(), args.size(), stream_at(stream)));
}

template <class... Constraints>
nb::object read_capsule(nb::handle capsule) {
  nb::ndarray<Constraints...> array;
  if (!nb::try_cast(capsule, array, false)) return nb::none();
  nb::list shape;
  nb::list strides;
  for (size_t i = 0; i < array.ndim(); ++i) shape.append(array.shape(i)), strides.append(array.stride(i));
  const nb::dlpack::dtype type = array.dtype();
  return nb::make_tuple(std::bit_cast<Address>(array.data()), nb::make_tuple(type.code, type.bits, type.lanes),
                        nb::tuple(shape), nb::tuple(strides));
}

void bind_gemm_args(nb::module_& module) {
  using Args = Product;
  nb::class_<Args>(module, "GemmArgs")
      .def("__init__", [](Args* args) { new (args) Args{AUTOTUNE_GEMM_INIT}; })
      .def_rw("dtype", &Args::dtype)
      .def_rw("out_dtype", &Args::out_dtype)
      .def_rw("math", &Args::math)
      .def_rw("order", &Args::order)
      .def_rw("trans_a", &Args::trans_a)
      .def_rw("trans_b", &Args::trans_b)
      .def_rw("activation", &Args::activation)
      .def_rw("m", &Args::m)
      .def_rw("n", &Args::n)
      .def_rw("k", &Args::k)
      .def_rw("lda", &Args::lda)
      .def_rw("ldb", &Args::ldb)
      .def_rw("ldc", &Args::ldc)
      .def_rw("batch", &Args::batch)
      .def_rw("stride_a", &Args::stride_a)
      .def_rw("stride_b", &Args::stride_b)
      .def_rw("stride_c", &Args::stride_c)
      .def_rw("scaling_a", &Args::scaling_a)
      .def_rw("scaling_b", &Args::scaling_b)
      .def_rw("scale_a_stride_m", &Args::scale_a_stride_m)
      .def_rw("scale_a_stride_k", &Args::scale_a_stride_k)
      .def_rw("scale_b_stride_n", &Args::scale_b_stride_n)
      .def_rw("scale_b_stride_k", &Args::scale_b_stride_k)
      .def_prop_ro("weights",
                   [](const Args& args) {
                     const auto& [code, group_size, scale_dtype, zero_points] = args.weights;
                     return std::tuple(code, group_size, scale_dtype, zero_points);
                   })
      .def_prop_ro(
          "groups",
          [](const Args& args) { return std::tuple(args.groups.along, args.groups.count, args.groups.scale_b_stride); })
      .def("set_weights",
           [](Args& args, int32_t code, int32_t group_size, int32_t scale_dtype, int32_t zero_points) {
             args.weights = {code, group_size, scale_dtype, zero_points};
           })
      .def("set_groups", [](Args& args, int64_t along, int64_t count, int64_t scale_b_stride) {
        args.groups.along = along, args.groups.count = count, args.groups.scale_b_stride = scale_b_stride;
      });
}

void bind_checkpoint(nb::module_& module) {
  using Checkpoint = autotune_checkpoint;
  nb::class_<Checkpoint>(module, "Checkpoint")
      .def("__init__", [](Checkpoint* checkpoint) { *checkpoint = AUTOTUNE_CHECKPOINT_INIT; })
      .def_rw("layout", &Checkpoint::layout)
      .def_rw("scale_dtype", &Checkpoint::scale_dtype)
      .def_rw("n", &Checkpoint::n)
      .def_rw("k", &Checkpoint::k)
      .def_rw("count", &Checkpoint::count)
      .def_rw("scale_k", &Checkpoint::scale_k)
      .def_rw("scale_n", &Checkpoint::scale_n)
      .def("format", format_of);
}

void bind_errors(nb::module_& module) {
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  error.attr("__module__") = "autotune";
  // nanobind tries the last registered translator first.
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*context*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& failure) {
      if (failure.status() != AUTOTUNE_ERROR_INVALID_ARGUMENT) throw;
      PyErr_SetString(PyExc_ValueError, failure.what());
    }
  });
}

}  // namespace
}  // namespace autotune

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): the macro declares it
  using namespace autotune;
  nb::set_leak_warnings(false);  // Libraries stay open, since a captured graph may outlive the interpreter's objects.
  bind_errors(module);
  bind_gemm_args(module);
  bind_checkpoint(module);
  module.def("version", autotune_version);
  module.def("redirect_imports", autotune_cublas_redirect_imports);
  module.def("attach_drop_in", attach_drop_in, nb::arg().none(), nb::arg());
  module.def("set_thread_math", autotune_cublas_set_thread_math);
  module.def("read_capsule", [](nb::handle capsule, bool is_written) {
    return is_written ? read_capsule<>(capsule) : read_capsule<nb::ro>(capsule);
  });
  nb::class_<UserKernel>(module, "Kernel")
      .def_prop_ro("name", [](const UserKernel& kernel) { return kernel.signature().name; })
      .def_prop_ro("sizes", size_names)
      .def_prop_ro("arguments", describe_arguments)
      .def("bind", &UserKernel::bind)
      .def("select", selected_config, nb::call_guard<nb::gil_scoped_release>())
      .def("counts", counts_of)
      .def("launch", launch, nb::call_guard<nb::gil_scoped_release>());
  nb::class_<Library>(module, "Library", nb::is_weak_referenceable())
      .def("__init__", open_library, nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none())
      .def("load", &Library::load)
      .def("grouped_if_faster", grouped_if_faster, nb::call_guard<nb::gil_scoped_release>())
      .def("selected_speed", selected_speed, nb::call_guard<nb::gil_scoped_release>())
      .def("reorder", reorder, nb::call_guard<nb::gil_scoped_release>())
      .def("gemm", run_gemm, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}
