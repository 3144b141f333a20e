/* The autotune runtime: runs the best known kernel for each problem. A handle serves all threads and devices. */
#ifndef AUTOTUNE_AUTOTUNE_H
#define AUTOTUNE_AUTOTUNE_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct autotune_library* autotune_handle;

/* A user's kernel. It lasts until its library is closed. */
typedef struct autotune_user_kernel* autotune_kernel;

/* A cudaStream_t or a CUstream. */
struct CUstream_st;
typedef struct CUstream_st* autotune_stream;

/* After any status but AUTOTUNE_OK, autotune_last_error() says what happened. Later releases may add statuses. */
typedef int32_t autotune_status;
enum {
  AUTOTUNE_OK = 0,
  AUTOTUNE_ERROR_INVALID_ARGUMENT = 1,
  AUTOTUNE_ERROR_NO_GPU = 2,
  AUTOTUNE_ERROR_COMPILER = 3,
  AUTOTUNE_ERROR_DATABASE = 4,
  AUTOTUNE_ERROR_OUT_OF_MEMORY = 5,
  AUTOTUNE_ERROR_CUDA = 6,
  AUTOTUNE_ERROR_INTERNAL = 7
};

enum { AUTOTUNE_DTYPE_AUTO = -1, AUTOTUNE_F32 = 0, AUTOTUNE_F16 = 1, AUTOTUNE_BF16 = 2, AUTOTUNE_E4M3 = 3 };
/* Only users' kernels take these. */
enum {
  AUTOTUNE_F64 = 4,
  AUTOTUNE_I8 = 5,
  AUTOTUNE_I16 = 6,
  AUTOTUNE_I32 = 7,
  AUTOTUNE_I64 = 8,
  AUTOTUNE_U8 = 9,
  AUTOTUNE_U16 = 10,
  AUTOTUNE_U32 = 11,
  AUTOTUNE_U64 = 12,
  AUTOTUNE_BOOL = 13
};
/* VALUE is a scalar. The others are device pointers. */
enum { AUTOTUNE_ACCESS_VALUE = 0, AUTOTUNE_ACCESS_READ = 1, AUTOTUNE_ACCESS_WRITE = 2, AUTOTUNE_ACCESS_READWRITE = 3 };
enum { AUTOTUNE_MATH_FMA = 0, AUTOTUNE_MATH_SPLIT = 1, AUTOTUNE_MATH_TF32 = 2 };
enum { AUTOTUNE_ROW_MAJOR = 0, AUTOTUNE_COL_MAJOR = 1 };
enum { AUTOTUNE_ACT_NONE = 0, AUTOTUNE_ACT_RELU = 1, AUTOTUNE_ACT_GELU = 2, AUTOTUNE_ACT_SILU = 3 };
enum { AUTOTUNE_STRIDE_PACKED = -1 };

/* Of two matches above NONE, the smaller is the better. Later releases may add values between them. */
enum {
  AUTOTUNE_MATCH_NONE = 0, /* C is empty, so nothing runs. */
  AUTOTUNE_MATCH_EXACT = 10,
  AUTOTUNE_MATCH_OTHER_GPU = 20, /* This problem's winner on another GPU of the architecture. */
  AUTOTUNE_MATCH_NEAREST = 30,   /* A similar problem's winner, fitted to this one. */
  AUTOTUNE_MATCH_DEFAULT = 40
};

typedef void (*autotune_log_callback)(void* context, const char* message);

typedef struct autotune_options {
  size_t struct_size;
  /* Paths separated by colons, the most trusted first; each must open. "" means none. NULL means those in
     AUTOTUNE_DB, or else the user's own. The shipped ones come after them. */
  const char* databases;
  /* Gets warnings, and with AUTOTUNE_LOG=1 each new selection, on the thread of the call. NULL sends them to stderr. */
  autotune_log_callback log;
  void* log_context;
  /* If not 0, NVRTC is never loaded: calls use the kernels in packs and in the disk cache. */
  int32_t never_compile;
  /* If not 0, plans are made for this many SMs, and kernels whose blocks stay to the end take no more. */
  int32_t max_sms;
  /* The workload file that notes calls without an exact match. "" means none. NULL means that in AUTOTUNE_RECORD. */
  const char* record;
} autotune_options;

#define AUTOTUNE_OPTIONS_INIT \
  { sizeof(autotune_options), NULL, NULL, NULL, 0, 0, NULL }

/* C = activation(alpha * op(A) op(B) + beta * C + bias), where op(A) is m x k and op(B) is k x n. */
typedef struct autotune_gemm_args {
  size_t struct_size;
  int32_t dtype;     /* Of A and B. */
  int32_t out_dtype; /* Of C and bias: AUTO is dtype, or bf16 for e4m3. It may also be f32. */
  int32_t math;      /* What f32 inputs permit. Other types ignore it. */
  int32_t order;
  int32_t trans_a; /* 0 or 1. */
  int32_t trans_b;
  int32_t activation;
  int32_t reserved; /* 0. */
  int64_t m, n, k;
  int64_t lda, ldb, ldc; /* In elements; 0 means packed. */
  int64_t batch;
  int64_t stride_a, stride_b, stride_c; /* In elements; 0 shares one A or B among the batches. */
  float alpha;                          /* If 0, A and B are not read. */
  float beta;                           /* If 0, C is not read. */
  const void* a;                        /* Device pointers, aligned to one element. C overlaps no input. */
  const void* b;
  void* c;
  const void* bias;     /* Optional: one value for each column of C, shared by the batches. */
  const float* scale_a; /* Optional, for e4m3: a device pointer to a factor of all of A. */
  const float* scale_b;
  void* workspace; /* Optional, aligned to 256 bytes. If given, it is all the scratch that the call may use. */
  size_t workspace_bytes;
} autotune_gemm_args;

#define AUTOTUNE_GEMM_INIT                                                                                      \
  {                                                                                                             \
    sizeof(autotune_gemm_args), AUTOTUNE_F32, AUTOTUNE_DTYPE_AUTO, AUTOTUNE_MATH_FMA, AUTOTUNE_ROW_MAJOR, 0, 0, \
        AUTOTUNE_ACT_NONE, 0, 0, 0, 0, 0, 0, 0, 1, AUTOTUNE_STRIDE_PACKED, AUTOTUNE_STRIDE_PACKED,              \
        AUTOTUNE_STRIDE_PACKED, 1.0F, 0.0F, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0                         \
  }

/* What a call would run. The strings are never NULL, and last until autotune_close. */
typedef struct autotune_selection {
  size_t struct_size;
  int32_t match;
  int32_t device; /* The stream's GPU, counted from 0; 0 if nothing runs. */
  size_t workspace_bytes;
  const char* template_name;
  const char* config;   /* "tile_m=128 tile_n=256 ..." */
  const char* database; /* Where the config is stored; "" for a default. */
  int64_t race;         /* Its race_id in that database's `winners` view; 0 for a default. */
} autotune_selection;

#define AUTOTUNE_SELECTION_INIT \
  { sizeof(autotune_selection), AUTOTUNE_MATCH_NONE, 0, 0, "", "", "", 0 }

/* What a call of a user's kernel passes, in order. The arrays and strings last until autotune_close. */
typedef struct autotune_signature {
  size_t struct_size;
  const char* name;
  size_t size_count;
  const char* const* size_names;
  size_t arg_count;
  const char* const* arg_names;
  const int32_t* arg_dtypes;
  const int32_t* arg_accesses;
} autotune_signature;

#define AUTOTUNE_SIGNATURE_INIT \
  { sizeof(autotune_signature), "", 0, NULL, 0, NULL, NULL, NULL }

/* The macros' job, for callers that have no C preprocessor. `size` is that of the caller's struct. */
autotune_status autotune_options_init(autotune_options* options, size_t size);
autotune_status autotune_gemm_init(autotune_gemm_args* args, size_t size);
autotune_status autotune_selection_init(autotune_selection* selection, size_t size);
autotune_status autotune_signature_init(autotune_signature* signature, size_t size);

/* Reads the databases' winners. It needs no GPU. It fails if its only packs are outdated and it cannot
   compile. `options` may be NULL. */
autotune_status autotune_open(const autotune_options* options, autotune_handle* library);

/* Unloads the kernels, so queued calls must have finished, and no captured graph may be launched afterwards.
   `library` may be NULL. */
void autotune_close(autotune_handle library);

/* Queues the product on the stream, and does not wait for it. The device is the stream's, or the current one for the
   null stream. The first call for a problem may compile. */
autotune_status autotune_gemm(autotune_handle library, const autotune_gemm_args* args, autotune_stream stream);

/* Says what autotune_gemm would run, and loads it. a, b and c count for their alignment only, and may be NULL. */
autotune_status autotune_gemm_select(autotune_handle library, const autotune_gemm_args* args, autotune_stream stream,
                                     autotune_selection* selection);

/* Reads a manifest and its sources. A name without a dot or a slash is that of a kernel in one of the library's packs.
   It needs no GPU, and compiles nothing. */
autotune_status autotune_kernel_load(autotune_handle library, const char* manifest_or_packed_name,
                                     autotune_kernel* kernel);

/* Queues the kernel's launches on the stream, as autotune_gemm does. Sizes and arguments are in the manifest's order,
   without scratch, tensor maps and computed scalars. As for cuLaunchKernel, each of `args` points at its value in host
   memory: at the scalar, or at the device pointer. */
autotune_status autotune_launch(autotune_kernel kernel, const int64_t* sizes, size_t size_count, void* const* args,
                                size_t arg_count, autotune_stream stream);

/* Says what autotune_launch would run, and loads it. `workspace_bytes` is the scratch that the library provides. */
autotune_status autotune_kernel_select(autotune_kernel kernel, const int64_t* sizes, size_t size_count,
                                       autotune_stream stream, autotune_selection* selection);

autotune_status autotune_kernel_signature(autotune_kernel kernel, autotune_signature* signature);

/* For each argument of autotune_launch, the elements that its buffer must hold at these sizes; 0 for a scalar. */
autotune_status autotune_kernel_counts(autotune_kernel kernel, const int64_t* sizes, size_t size_count, int64_t* counts,
                                       size_t arg_count, autotune_stream stream);

/* The message of this thread's last failed call, or "". It lasts until the thread's next failure. */
const char* autotune_last_error(void);

/* "MAJOR.MINOR.PATCH" */
const char* autotune_version(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
