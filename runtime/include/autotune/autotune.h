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

enum {
  AUTOTUNE_DTYPE_AUTO = -1,
  AUTOTUNE_F32 = 0,
  AUTOTUNE_F16 = 1,
  AUTOTUNE_BF16 = 2,
  AUTOTUNE_E4M3 = 3,
  AUTOTUNE_F64 = 4,
  /* Two floats or two doubles, the real part first. Only products take these. */
  AUTOTUNE_C64 = 14,
  AUTOTUNE_C128 = 15,
  /* Only users' kernels take the rest. */
  AUTOTUNE_I8 = 5,
  AUTOTUNE_I16 = 6,
  AUTOTUNE_I32 = 7,
  AUTOTUNE_I64 = 8,
  AUTOTUNE_U8 = 9,
  AUTOTUNE_U16 = 10,
  AUTOTUNE_U32 = 11,
  AUTOTUNE_U64 = 12,
  AUTOTUNE_BOOL = 13,
  AUTOTUNE_BYTES = 255 /* A buffer of any type, counted in bytes. */
};
/* VALUE is a scalar, or a texture object as a U64. The others are device pointers. */
enum { AUTOTUNE_ACCESS_VALUE = 0, AUTOTUNE_ACCESS_READ = 1, AUTOTUNE_ACCESS_WRITE = 2, AUTOTUNE_ACCESS_READWRITE = 3 };
enum { AUTOTUNE_MATH_FMA = 0, AUTOTUNE_MATH_SPLIT = 1, AUTOTUNE_MATH_TF32 = 2 };
enum { AUTOTUNE_ROW_MAJOR = 0, AUTOTUNE_COL_MAJOR = 1 };
/* As in cublasOperation_t: as it is, transposed, conjugated and transposed, or only conjugated. */
enum { AUTOTUNE_OP_N = 0, AUTOTUNE_OP_T = 1, AUTOTUNE_OP_C = 2, AUTOTUNE_OP_CONJ = 3 };
enum { AUTOTUNE_ACT_NONE = 0, AUTOTUNE_ACT_RELU = 1, AUTOTUNE_ACT_GELU = 2, AUTOTUNE_ACT_SILU = 3 };
/* Gated: C has n / 2 columns, the SiLU or GELU of the product's first half times its second half. */
enum { AUTOTUNE_ACT_SWIGLU = 4, AUTOTUNE_ACT_GEGLU = 5 };
/* The elements of an e4m3 operand that share a scale. ROW is a row of A, or a column of B. 1X128 is 128 of K in one
   such row or column, and 128X128 is 128 of K in 128 of them. */
enum {
  AUTOTUNE_SCALING_TENSOR = 0,
  AUTOTUNE_SCALING_ROW = 1,
  AUTOTUNE_SCALING_1X128 = 2,
  AUTOTUNE_SCALING_128X128 = 3
};
enum { AUTOTUNE_WEIGHTS_NONE = 0, AUTOTUNE_WEIGHTS_INT4 = 1, AUTOTUNE_WEIGHTS_MXFP4 = 2, AUTOTUNE_WEIGHTS_E4M3 = 3 };
enum {
  AUTOTUNE_CHECKPOINT_COMPRESSED_TENSORS = 0,
  AUTOTUNE_CHECKPOINT_GPTQ = 1, /* Its zero points are stored minus 1. */
  AUTOTUNE_CHECKPOINT_GPTQ_V2 = 2,
  AUTOTUNE_CHECKPOINT_AWQ = 3,
  AUTOTUNE_CHECKPOINT_MXFP4 = 4,
  AUTOTUNE_CHECKPOINT_FP8 = 5
};
enum { AUTOTUNE_ALONG_M = 0, AUTOTUNE_ALONG_K = 1 };
enum { AUTOTUNE_STRIDE_PACKED = -1 };

/* Of two matches above NONE, the smaller is the better. Later releases may add values between them. */
enum {
  AUTOTUNE_MATCH_NONE = 0, /* C is empty, so nothing runs. */
  AUTOTUNE_MATCH_EXACT = 10,
  AUTOTUNE_MATCH_OTHER_GPU = 20,  /* This problem's winner on another GPU of the architecture. */
  AUTOTUNE_MATCH_NEAREST = 30,    /* A similar problem's winner, fitted to this one. */
  AUTOTUNE_MATCH_CALIBRATED = 33, /* From this GPU's portfolio. */
  AUTOTUNE_MATCH_BORROWED = 36,   /* From the portfolio of another GPU of the architecture. */
  AUTOTUNE_MATCH_DEFAULT = 40
};

/* What an expected speed rests on. MEASURED: this very problem and kernel were timed beside the baseline on this GPU.
 */
enum { AUTOTUNE_SPEEDUP_UNKNOWN = 0, AUTOTUNE_SPEEDUP_FORECAST = 1, AUTOTUNE_SPEEDUP_MEASURED = 2 };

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
  /* The most threads that compile the rest of a portfolio after its first call. 0 means none. -1 means the number in
     AUTOTUNE_BACKGROUND_JOBS, or else three quarters of the cores, up to 12. */
  int64_t background_jobs;
} autotune_options;

#define AUTOTUNE_OPTIONS_INIT \
  { sizeof(autotune_options), NULL, NULL, NULL, 0, 0, NULL, -1 }

/* How reordered weights are stored. autotune_checkpoint_format gives it. */
typedef struct autotune_weight_format {
  int32_t code;        /* AUTOTUNE_WEIGHTS_... */
  int32_t group_size;  /* The elements of K that share a stored scale: 32, 64 or 128. */
  int32_t scale_dtype; /* F16, BF16 or F32, or U8 for e8m0. */
  int32_t zero_points; /* 0 or 1. */
} autotune_weight_format;

#define AUTOTUNE_WEIGHT_FORMAT_INIT \
  { AUTOTUNE_WEIGHTS_NONE, 0, 0, 0 }

/* C = activation(alpha * op(A) op(B) + beta * C + bias), where op(A) is m x k and op(B) is k x n. */
typedef struct autotune_gemm_args {
  size_t struct_size;
  int32_t dtype;     /* Of A and B. */
  int32_t out_dtype; /* Of C and bias: AUTO is dtype, or bf16 for e4m3. For 8 and 16 bits it may be f32. */
  int32_t math;      /* What f32, f64 and complex inputs permit. Only f32 uses TF32; for the others it means FMA. */
  int32_t order;
  int32_t trans_a; /* AUTOTUNE_OP_... */
  int32_t trans_b;
  int32_t activation;
  int32_t reserved; /* 0. */
  int64_t m, n, k;
  int64_t lda, ldb, ldc; /* In elements; 0 means contiguous. */
  int64_t batch;
  int64_t stride_a, stride_b, stride_c; /* In elements; 0 shares one A or B among the batches. */
  float alpha;                          /* If 0, A and B are not read. */
  float beta;                           /* If 0, C is not read. */
  const void* a;                        /* Device pointers, aligned to one element. C overlaps no input. */
  const void* b;
  void* c;
  const void* bias;     /* Optional: one value for each column of C, shared by the batches. */
  const float* scale_a; /* For e4m3: a device pointer to A's factors. NULL means 1, if the scaling is TENSOR. */
  const float* scale_b;
  void* workspace; /* Optional, aligned to 256 bytes. If given, it is all the scratch that the call may use. */
  size_t workspace_bytes;
  int32_t scaling_a;
  int32_t scaling_b;
  /* In elements, from one scale to the next. With PACKED, those along k are adjacent. */
  int64_t scale_a_stride_m, scale_a_stride_k;
  int64_t scale_b_stride_n, scale_b_stride_k;
  /* Unless its code is NONE, b holds reordered weights of n x k, and trans_b, ldb and stride_b are ignored. */
  autotune_weight_format weights;
  /* If not NULL, these replace alpha and beta. Each points at host memory: at a value of the inputs' type for f64, c64
     and c128, and otherwise at a float. */
  const void* alpha_pointer;
  const void* beta_pointer;
  /* If 1, a, b and c are device arrays of `batch` device pointers, and the strides are ignored. Not for e4m3. */
  int64_t pointer_arrays;
} autotune_gemm_args;

#define AUTOTUNE_GEMM_INIT                                                                                        \
  {                                                                                                               \
    sizeof(autotune_gemm_args), AUTOTUNE_F32, AUTOTUNE_DTYPE_AUTO, AUTOTUNE_MATH_FMA, AUTOTUNE_ROW_MAJOR, 0, 0,   \
        AUTOTUNE_ACT_NONE, 0, 0, 0, 0, 0, 0, 0, 1, AUTOTUNE_STRIDE_PACKED, AUTOTUNE_STRIDE_PACKED,                \
        AUTOTUNE_STRIDE_PACKED, 1.0F, 0.0F, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, AUTOTUNE_SCALING_TENSOR, \
        AUTOTUNE_SCALING_TENSOR, AUTOTUNE_STRIDE_PACKED, AUTOTUNE_STRIDE_PACKED, AUTOTUNE_STRIDE_PACKED,          \
        AUTOTUNE_STRIDE_PACKED, AUTOTUNE_WEIGHT_FORMAT_INIT, NULL, NULL, 0                                        \
  }

/* Makes a row-major product grouped. Along M, group g of A's rows is multiplied by the g-th B, `stride_b` apart, and
   gets the g-th bias. Along K, group g of A's columns and B's rows gives the g-th C, `stride_c` apart. */
typedef struct autotune_groups {
  size_t struct_size;
  int64_t along;
  int64_t count;
  /* A device pointer to each group's cumulative end. An end is raised to the one before it, and cut to m or k. Along
     M, the rows of C past the last end become activation(beta * C), or 0. */
  const int32_t* ends;
  int64_t scale_b_stride; /* In elements, from one group's scales to the next's. */
} autotune_groups;

#define AUTOTUNE_GROUPS_INIT \
  { sizeof(autotune_groups), AUTOTUNE_ALONG_M, 0, NULL, AUTOTUNE_STRIDE_PACKED }

/* A quantized layer's tensors as its checkpoint has them: contiguous, and on the GPU. */
typedef struct autotune_checkpoint {
  size_t struct_size;
  int32_t layout;      /* AUTOTUNE_CHECKPOINT_... */
  int32_t scale_dtype; /* F16, BF16 or F32. MXFP4 ignores it. */
  int64_t n, k;        /* The layer's outputs and inputs. */
  int64_t count;       /* The experts, whose tensors are stacked. */
  int64_t scale_k;     /* The inputs that share a scale: a multiple of 32, or k or more. MXFP4 ignores it. */
  int64_t scale_n;     /* The outputs that share a scale. Only FP8 may have more than 1. */
  const void* values;
  const void* scales;
  const void* zero_points; /* For int4. NULL means 8. */
} autotune_checkpoint;

#define AUTOTUNE_CHECKPOINT_INIT                                                                                    \
  {                                                                                                                 \
    sizeof(autotune_checkpoint), AUTOTUNE_CHECKPOINT_COMPRESSED_TENSORS, AUTOTUNE_F16, 0, 0, 1, 128, 1, NULL, NULL, \
        NULL                                                                                                        \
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
  int64_t race;         /* Its race_id in that database's `winners` view; 0 unless it is a winner. */
  double speedup; /* The expected speed as a multiple of cuBLAS's, or of a user's default config's; 0 if unknown. */
  int64_t speedup_basis;
} autotune_selection;

#define AUTOTUNE_SELECTION_INIT \
  { sizeof(autotune_selection), AUTOTUNE_MATCH_NONE, 0, 0, "", "", "", 0, 0.0, AUTOTUNE_SPEEDUP_UNKNOWN }

enum {
  AUTOTUNE_OUTCOME_UNKNOWN = 0,    /* This GPU has neither a measurement nor a calibration for the problem. */
  AUTOTUNE_OUTCOME_QUEUED = 1,     /* With any other outcome, nothing was queued. */
  AUTOTUNE_OUTCOME_NOT_FASTER = 2, /* cuBLAS is faster, or too close to call. */
  AUTOTUNE_OUTCOME_FAILED = 3,     /* The faster kernel could not be loaded, or its scratch could not be had. */
  AUTOTUNE_OUTCOME_WORKSPACE = 4   /* A faster kernel needs a larger workspace. The speed is that kernel's. */
};

/* What autotune_gemm_if_faster did, and why. */
typedef struct autotune_verdict {
  size_t struct_size;
  int32_t outcome;
  int32_t speedup_basis;
  double speedup; /* As in autotune_selection. */
  double seconds; /* The expected time of autotune's kernels, or 0. */
  /* A cuBLASLt algorithm that tuning found faster than cuBLAS's default, or "". It lasts until autotune_close. */
  const char* algorithm;
  double algorithm_speedup; /* Over that default; 0 without an algorithm. */
  /* 1 if every such call on this GPU will get this verdict, and none is recorded, so that asking again is needless. */
  int64_t is_final;
} autotune_verdict;

#define AUTOTUNE_VERDICT_INIT \
  { sizeof(autotune_verdict), AUTOTUNE_OUTCOME_UNKNOWN, AUTOTUNE_SPEEDUP_UNKNOWN, 0.0, 0.0, "", 0.0, 0 }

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
autotune_status autotune_groups_init(autotune_groups* groups, size_t size);
autotune_status autotune_checkpoint_init(autotune_checkpoint* checkpoint, size_t size);
autotune_status autotune_selection_init(autotune_selection* selection, size_t size);
autotune_status autotune_verdict_init(autotune_verdict* verdict, size_t size);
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

/* As autotune_gemm if the databases say that it is faster than cuBLAS on this GPU. Otherwise it compiles and queues
   nothing, and the product is the caller's to compute. After an error with the outcome QUEUED, C may have changed. */
autotune_status autotune_gemm_if_faster(autotune_handle library, const autotune_gemm_args* args, autotune_stream stream,
                                        autotune_verdict* verdict);

/* Says what autotune_gemm would run, and loads it. a, b and c count for their alignment only, and may be NULL. */
autotune_status autotune_gemm_select(autotune_handle library, const autotune_gemm_args* args, autotune_stream stream,
                                     autotune_selection* selection);

/* The same three for a grouped product. `batch` must be 1. The host never reads the ends, so a captured graph serves
   any routing. */
autotune_status autotune_grouped(autotune_handle library, const autotune_gemm_args* args, const autotune_groups* groups,
                                 autotune_stream stream);
autotune_status autotune_grouped_if_faster(autotune_handle library, const autotune_gemm_args* args,
                                           const autotune_groups* groups, autotune_stream stream,
                                           autotune_verdict* verdict);
autotune_status autotune_grouped_select(autotune_handle library, const autotune_gemm_args* args,
                                        const autotune_groups* groups, autotune_stream stream,
                                        autotune_selection* selection);

/* The format and size that a checkpoint's weights have once they are reordered. It needs no GPU. */
autotune_status autotune_checkpoint_format(const autotune_checkpoint* checkpoint, autotune_weight_format* format,
                                           size_t* bytes);

/* Queues the reordering into `weights`, which holds that many bytes and is aligned to 16. The result serves every
   config, m and GPU. Its layout may change between releases, so do not store it. */
autotune_status autotune_checkpoint_reorder(autotune_handle library, const autotune_checkpoint* checkpoint,
                                            void* weights, autotune_stream stream);

/* Reads a manifest and its sources. A name without a dot or a slash is that of a kernel in one of the library's packs.
   It needs no GPU, and compiles nothing. */
autotune_status autotune_kernel_load(autotune_handle library, const char* manifest_or_packed_name,
                                     autotune_kernel* kernel);

/* Gives a kernel that runs only configs with these values of the manifest's interface parameters. A kernel that has any
   must be bound before it is launched. `config` is as in "steps=8 layout=soa"; other parameters in it are ignored, so
   it may be that of autotune_kernel_select. Binding the same values again gives the same kernel. */
autotune_status autotune_kernel_bind(autotune_kernel kernel, const char* config, autotune_kernel* bound);

/* The value to which an interface parameter is bound. The text lasts until autotune_close. */
autotune_status autotune_kernel_value(autotune_kernel bound, const char* parameter, const char** value);

/* Queues the kernel's launches on the stream, as autotune_gemm does. Sizes and arguments are in the manifest's order,
   without scratch, tensor maps, pointers and computed scalars, and with the fields of a struct or vector one by one. As
   for cuLaunchKernel, each of `args` points at its value in host memory: at the scalar, or at the device pointer. */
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
