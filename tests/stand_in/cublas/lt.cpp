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
        batch(layout->at(BatchCount).value) {
    const bool is_row_major = layout->at(LayoutOrder).value == RowOrder;
    is_valid = operation <= OpC && column_step >= std::max<int64_t>(is_row_major ? columns : rows, 1) &&
               std::min(rows, columns) >= 0 && batch < 1000;
    if (is_row_major != (operation != OpN)) std::swap(row_step, column_step);
    if (operation != OpN) std::swap(rows, columns);
  }

  int64_t at(int64_t matrix, int64_t row, int64_t column) const {
    return matrix * stride + row * row_step + column * column_step;
  }

  int type;
  int64_t rows, columns, row_step = 1, column_step, stride, batch;
  bool is_valid;
};

/// The factor of an element of A, or of B, which has `extent` rows or columns and `depth` of K.
float scale_of(const Descriptor* matmul, int pointer, int mode, int64_t line, int64_t k, int64_t extent,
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
  return a.type != b.type || (a.type == R32F && d.type != R32F) ||
                 (has_epilogue && d_layout->at(LayoutOrder).value == RowOrder) ||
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
                         {BatchStride, {8, 0}},         {8, {4, 0}}};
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

int cublasLtMatmul(Handle /*handle*/, Descriptor* matmul, const float* alpha, const void* a_data, Descriptor* a_layout,
                   const void* b_data, Descriptor* b_layout, const float* beta, const void* c_data,
                   Descriptor* c_layout, void* d_data, Descriptor* d_layout, const Algorithm* algorithm,
                   void* /*workspace*/, size_t workspace_bytes, void* /*stream*/) {
  CublasState& state = *stand_in_state();
  ++state.products;
  state.last_algorithm = algorithm != nullptr ? *algorithm : Algorithm();
  if (const int status = check(matmul, a_layout, b_layout, c_layout, d_layout, algorithm)) return status;
  if (alpha == nullptr || state.last_algorithm[1] > workspace_bytes) return invalid_value;

  const View a(a_layout, matmul->at(TransA).value), b(b_layout, matmul->at(TransB).value), c(c_layout), d(d_layout);
  const int64_t epilogue = matmul->at(Epilogue).value;
  const auto* bias = std::bit_cast<const void*>(matmul->at(BiasPointer).value);
  if (bias != nullptr && (epilogue & EpilogueBias) == 0) return invalid_value;
  for (int64_t i = 0; state.computes && i < d.batch * d.rows * d.columns; ++i) {
    const int64_t matrix = i / (d.rows * d.columns), row = i % d.rows, column = i / d.rows % d.columns;
    float sum = 0;
    for (int64_t start = 0; start < a.columns; start += 128) {
      float part = 0;
      for (int64_t k = start; k < std::min(start + 128, a.columns); ++k)
        part +=
            load_element(a_data, a.type, a.at(matrix, row, k)) * load_element(b_data, b.type, b.at(matrix, k, column));
      sum += part * scale_of(matmul, ScaleAPointer, ScaleAMode, row, start, d.rows, a.columns) *
             scale_of(matmul, ScaleBPointer, ScaleBMode, column, start, d.columns, a.columns);
    }
    sum = *alpha * sum + (*beta != 0 ? *beta * load_element(c_data, c.type, c.at(matrix, row, column)) : 0);
    if ((epilogue & EpilogueBias) != 0) sum += load_element(bias, d.type, row);
    store_element(d_data, d.type, d.at(matrix, row, column),
                  (epilogue & EpilogueRelu) != 0 ? std::max(sum, 0.0F) : sum);
  }
  return Success;
}
}
// NOLINTEND(readability-identifier-naming)
