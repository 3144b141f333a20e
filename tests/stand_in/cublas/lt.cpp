#include <algorithm>
#include <map>

#include "stand_in/cublas/cublas.hpp"

using namespace autotune::cublas;
using namespace autotune::stand_in;

namespace {

struct Attribute {
  size_t bytes;
  int64_t value;
};

using Descriptor = std::map<int, Attribute>;

int set(Descriptor* descriptor, int attribute, const void* value, size_t bytes) {
  if (!descriptor->contains(attribute) || descriptor->at(attribute).bytes != bytes) return invalid_value;
  descriptor->at(attribute).value = 0;
  std::memcpy(&descriptor->at(attribute).value, value, bytes);
  return Success;
}

int get(const Descriptor* descriptor, int attribute, void* value, size_t bytes, size_t* written) {
  if (!descriptor->contains(attribute)) return invalid_value;
  *written = descriptor->at(attribute).bytes;
  if (bytes != 0 && bytes != *written) return invalid_value;
  if (bytes != 0) std::memcpy(value, &descriptor->at(attribute).value, bytes);
  return Success;
}

struct View {
  View(const Descriptor* layout, int64_t operation = OpN)
      : type(static_cast<int>(layout->at(LayoutType).value)),
        rows(layout->at(LayoutRows).value),
        columns(layout->at(LayoutColumns).value),
        column_step(layout->at(LayoutLeading).value),
        stride(layout->at(BatchStride).value),
        batch(layout->at(BatchCount).value),
        has_pointers(layout->at(batch_mode).value != 0),
        is_conjugated(operation == OpC) {
    const bool is_row_major = layout->at(LayoutOrder).value == RowOrder;
    is_valid = operation <= OpC && column_step >= std::max<int64_t>(is_row_major ? columns : rows, 1) &&
               std::min(rows, columns) >= 0 && batch < 1000;
    if (is_row_major != (operation != OpN)) std::swap(row_step, column_step);
    if (operation != OpN) std::swap(rows, columns);
  }

  HostMatrix matrix(const void* data, int64_t index) const {
    if (has_pointers) return {static_cast<void* const*>(data)[index], type, 0, row_step, column_step, is_conjugated};
    return {data, type, index * stride, row_step, column_step, is_conjugated};
  }

  int type;
  int64_t rows, columns, row_step = 1, column_step, stride, batch;
  bool has_pointers, is_conjugated, is_valid;
};

/// The factor of an element of A, or of B, which has `extent` rows or columns and `depth` of K.
double scale_of(const Descriptor* matmul, int pointer, int mode, int64_t line, int64_t k, int64_t extent,
                int64_t depth) {
  const auto* scales = std::bit_cast<const float*>(matmul->at(pointer).value);
  if (scales == nullptr) return 1;
  const int64_t kind = matmul->contains(mode) ? matmul->at(mode).value : int64_t{ScalarScale};
  if (kind == Vector128Scale) return scales[k / 128 * extent + line];
  if (kind == Block128Scale) return scales[line / 128 * (((depth + 127) / 128 + 3) / 4 * 4) + k / 128];
  return scales[kind == OuterVectorScale ? line : 0];
}

int check(const Descriptor* matmul, const Descriptor* a_layout, const Descriptor* b_layout, const Descriptor* c_layout,
          const Descriptor* d_layout, const Algorithm* algorithm) {
  const View a(a_layout, matmul->at(TransA).value), b(b_layout, matmul->at(TransB).value), c(c_layout), d(d_layout);
  if (!a.is_valid || !b.is_valid || !c.is_valid || !d.is_valid || a.rows != d.rows || a.columns != b.rows ||
      b.columns != d.columns || a.batch != d.batch)
    return invalid_value;
  if (matmul->contains(ScaleAMode) && matmul->at(ScaleAMode).value == Block128Scale &&
      matmul->at(ScaleBMode).value == Block128Scale)
    return not_supported;
  const bool has_epilogue = matmul->at(Epilogue).value != EpilogueNone;
  const bool is_narrow = !is_single(a.type) && !is_double(a.type);
  return a.type != b.type || (!is_narrow && d.type != a.type) ||
                 matmul->at(MatmulScaleType).value != scale_type_of(a.type) ||
                 (matmul->at(MatmulComputeType).value == Compute64F) != is_double(a.type) ||
                 (has_epilogue && (d_layout->at(LayoutOrder).value == RowOrder || is_complex(a.type))) ||
                 (algorithm != nullptr && (*algorithm)[0] == bad_algorithm)
             ? not_supported
             : Success;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

CublasState* stand_in_state() {
  static CublasState only;
  return &only;
}

size_t cublasLtGetVersion() { return size_t{MAJOR} * 10000; }
int cublasLtCreate(Handle* handle) { return *handle = stand_in_state(), Success; }
int cublasLtDestroy(Handle /*handle*/) { return Success; }

// The drop-in has never heard of attribute 90, as of one from a later version.
int cublasLtMatmulDescCreate(Descriptor** made, int compute_type, int scale_type) {
  *made = new Descriptor{{MatmulComputeType, {4, compute_type}},
                         {MatmulScaleType, {4, scale_type}},
                         {Epilogue, {4, EpilogueNone}},
                         {BiasType, {4, -1}}};
  for (const int attribute : {2, 3, 4, 15, 90}) (**made)[attribute] = {4, 0};
  for (const int attribute : {8, 10, 17, 18, 20}) (**made)[attribute] = {8, 0};
  if (MAJOR >= 13) (**made)[ScaleAMode] = (**made)[ScaleBMode] = {4, ScalarScale};
  return Success;
}

int cublasLtMatrixLayoutCreate(Descriptor** made, int type, int64_t rows, int64_t columns, int64_t leading) {
  *made = new Descriptor{{LayoutType, {4, type}},       {LayoutOrder, {4, ColumnOrder}},
                         {LayoutRows, {8, rows}},       {LayoutColumns, {8, columns}},
                         {LayoutLeading, {8, leading}}, {BatchCount, {4, 1}},
                         {BatchStride, {8, 0}},         {batch_mode, {4, 0}}};
  return Success;
}

int cublasLtMatmulPreferenceCreate(Descriptor** made) {
  return *made = new Descriptor{{MaxWorkspace, {8, 0}}}, Success;
}

#define DESCRIPTOR(name)                                                                                      \
  int name##Destroy(Descriptor* descriptor) { return delete descriptor, Success; }                            \
  int name##SetAttribute(Descriptor* descriptor, int attribute, const void* value, size_t bytes) {            \
    return set(descriptor, attribute, value, bytes);                                                          \
  }                                                                                                           \
  int name##GetAttribute(Descriptor* descriptor, int attribute, void* value, size_t bytes, size_t* written) { \
    return get(descriptor, attribute, value, bytes, written);                                                 \
  }
DESCRIPTOR(cublasLtMatmulDesc)
DESCRIPTOR(cublasLtMatrixLayout)
DESCRIPTOR(cublasLtMatmulPreference)

int cublasLtMatmulAlgoConfigGetAttribute() { return not_supported; }

int cublasLtMatmulAlgoCheck(Handle /*handle*/, Descriptor* matmul, Descriptor* a, Descriptor* b, Descriptor* c,
                            Descriptor* d, const Algorithm* algorithm, Heuristic* found) {
  found->workspace_bytes = (*algorithm)[1];
  return check(matmul, a, b, c, d, algorithm);
}

int cublasLtMatmulAlgoGetHeuristic(Handle /*handle*/, Descriptor* matmul, Descriptor* a, Descriptor* b, Descriptor* c,
                                   Descriptor* d, Handle /*preference*/, int /*most*/, Heuristic* found, int* count) {
  const int status = check(matmul, a, b, c, d, nullptr);
  *found = {};
  *count = int{status == Success};
  return status;
}

int cublasLtMatmul(Handle /*handle*/, Descriptor* matmul, const void* alpha, const void* a_data, Descriptor* a_layout,
                   const void* b_data, Descriptor* b_layout, const void* beta, const void* c_data, Descriptor* c_layout,
                   void* d_data, Descriptor* d_layout, const Algorithm* algorithm, void* /*workspace*/,
                   size_t workspace_bytes, void* /*stream*/) {
  CublasState& state = *stand_in_state();
  ++state.products;
  state.last_algorithm = algorithm != nullptr ? *algorithm : Algorithm();
  if (const int status = check(matmul, a_layout, b_layout, c_layout, d_layout, algorithm)) return status;
  if (alpha == nullptr || state.last_algorithm[1] > workspace_bytes) return invalid_value;

  const View a(a_layout, matmul->at(TransA).value), b(b_layout, matmul->at(TransB).value), c(c_layout), d(d_layout);
  const int64_t epilogue = matmul->at(Epilogue).value;
  const auto* bias = std::bit_cast<const void*>(matmul->at(BiasPointer).value);
  if (bias != nullptr && (epilogue & EpilogueBias) == 0) return invalid_value;
  const int scale_type = scale_type_of(a.type);
  for (int64_t i = 0; state.computes && i < d.batch; ++i) {
    const HostMatrix left = a.matrix(a_data, i), right = b.matrix(b_data, i);
    const HostMatrix old = c.matrix(c_data, i), out = d.matrix(d_data, i);
    const auto scaled_a = [&](int64_t row, int64_t k) {
      return left.at(row, k) * scale_of(matmul, ScaleAPointer, ScaleAMode, row, k, d.rows, a.columns);
    };
    const auto scaled_b = [&](int64_t k, int64_t column) {
      return right.at(k, column) * scale_of(matmul, ScaleBPointer, ScaleBMode, column, k, d.columns, a.columns);
    };
    multiply(d.rows, d.columns, a.columns, scaled_a, scaled_b, [&](int64_t row, int64_t column, Number sum) {
      sum = load_element(alpha, scale_type, 0) * sum + load_element(beta, scale_type, 0) * old.at(row, column);
      if ((epilogue & EpilogueBias) != 0) sum += load_element(bias, d.type, row);
      out.set(row, column, (epilogue & EpilogueRelu) != 0 ? std::max(sum.real(), 0.0) : sum);
    });
  }
  return Success;
}
}
// NOLINTEND(readability-identifier-naming)
