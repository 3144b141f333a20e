! The C API for Fortran 2018. autotune.h documents every name. Compile this file with your program, since a .mod file
! suits only the compiler that made it, and link libautotune.
!
! A handle, a stream and a device address are each a type(c_ptr). Strings that are passed end with c_null_char. A
! derived type starts with the values of its INIT macro, except that strings which the library writes start as null.
module autotune
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int32_t), parameter :: AUTOTUNE_OK = 0, AUTOTUNE_ERROR_INVALID_ARGUMENT = 1, AUTOTUNE_ERROR_NO_GPU = 2, &
    AUTOTUNE_ERROR_COMPILER = 3, AUTOTUNE_ERROR_DATABASE = 4, AUTOTUNE_ERROR_OUT_OF_MEMORY = 5, &
    AUTOTUNE_ERROR_CUDA = 6, AUTOTUNE_ERROR_INTERNAL = 7
  integer(c_int32_t), parameter :: AUTOTUNE_DTYPE_AUTO = -1, AUTOTUNE_F32 = 0, AUTOTUNE_F16 = 1, AUTOTUNE_BF16 = 2, &
    AUTOTUNE_E4M3 = 3
  integer(c_int32_t), parameter :: AUTOTUNE_F64 = 4, AUTOTUNE_C64 = 14, AUTOTUNE_C128 = 15
  integer(c_int32_t), parameter :: AUTOTUNE_I8 = 5, AUTOTUNE_I16 = 6, AUTOTUNE_I32 = 7, AUTOTUNE_I64 = 8, &
    AUTOTUNE_U8 = 9, AUTOTUNE_U16 = 10, AUTOTUNE_U32 = 11, AUTOTUNE_U64 = 12, AUTOTUNE_BOOL = 13, AUTOTUNE_BYTES = 255
  integer(c_int32_t), parameter :: AUTOTUNE_ACCESS_VALUE = 0, AUTOTUNE_ACCESS_READ = 1, AUTOTUNE_ACCESS_WRITE = 2, &
    AUTOTUNE_ACCESS_READWRITE = 3
  integer(c_int32_t), parameter :: AUTOTUNE_MATH_FMA = 0, AUTOTUNE_MATH_SPLIT = 1, AUTOTUNE_MATH_TF32 = 2
  integer(c_int32_t), parameter :: AUTOTUNE_ROW_MAJOR = 0, AUTOTUNE_COL_MAJOR = 1
  integer(c_int32_t), parameter :: AUTOTUNE_OP_N = 0, AUTOTUNE_OP_T = 1, AUTOTUNE_OP_C = 2, AUTOTUNE_OP_CONJ = 3
  integer(c_int32_t), parameter :: AUTOTUNE_ACT_NONE = 0, AUTOTUNE_ACT_RELU = 1, AUTOTUNE_ACT_GELU = 2, &
    AUTOTUNE_ACT_SILU = 3
  integer(c_int32_t), parameter :: AUTOTUNE_ACT_SWIGLU = 4, AUTOTUNE_ACT_GEGLU = 5
  integer(c_int32_t), parameter :: AUTOTUNE_SCALING_TENSOR = 0, AUTOTUNE_SCALING_ROW = 1, AUTOTUNE_SCALING_1X128 = 2, &
    AUTOTUNE_SCALING_128X128 = 3
  integer(c_int32_t), parameter :: AUTOTUNE_WEIGHTS_NONE = 0, AUTOTUNE_WEIGHTS_INT4 = 1, AUTOTUNE_WEIGHTS_MXFP4 = 2, &
    AUTOTUNE_WEIGHTS_E4M3 = 3
  integer(c_int32_t), parameter :: AUTOTUNE_CHECKPOINT_COMPRESSED_TENSORS = 0, AUTOTUNE_CHECKPOINT_GPTQ = 1, &
    AUTOTUNE_CHECKPOINT_GPTQ_V2 = 2, AUTOTUNE_CHECKPOINT_AWQ = 3, AUTOTUNE_CHECKPOINT_MXFP4 = 4, &
    AUTOTUNE_CHECKPOINT_FP8 = 5
  integer(c_int32_t), parameter :: AUTOTUNE_ALONG_M = 0, AUTOTUNE_ALONG_K = 1
  integer(c_int32_t), parameter :: AUTOTUNE_STRIDE_PACKED = -1
  integer(c_int32_t), parameter :: AUTOTUNE_MATCH_NONE = 0, AUTOTUNE_MATCH_EXACT = 10, AUTOTUNE_MATCH_OTHER_GPU = 20, &
    AUTOTUNE_MATCH_NEAREST = 30, AUTOTUNE_MATCH_CALIBRATED = 33, AUTOTUNE_MATCH_BORROWED = 36, &
    AUTOTUNE_MATCH_DEFAULT = 40
  integer(c_int32_t), parameter :: AUTOTUNE_SPEEDUP_UNKNOWN = 0, AUTOTUNE_SPEEDUP_FORECAST = 1, &
    AUTOTUNE_SPEEDUP_MEASURED = 2
  integer(c_int32_t), parameter :: AUTOTUNE_OUTCOME_UNKNOWN = 0, AUTOTUNE_OUTCOME_QUEUED = 1, &
    AUTOTUNE_OUTCOME_NOT_FASTER = 2, AUTOTUNE_OUTCOME_FAILED = 3, AUTOTUNE_OUTCOME_WORKSPACE = 4

  type, bind(c) :: autotune_options
    integer(c_size_t) :: struct_size = 56
    type(c_ptr) :: databases = c_null_ptr
    type(c_funptr) :: log = c_null_funptr
    type(c_ptr) :: log_context = c_null_ptr
    integer(c_int32_t) :: never_compile = 0, max_sms = 0
    type(c_ptr) :: record = c_null_ptr
    integer(c_int64_t) :: background_jobs = -1
  end type

  type, bind(c) :: autotune_weight_format
    integer(c_int32_t) :: code = AUTOTUNE_WEIGHTS_NONE, group_size = 0, scale_dtype = 0, zero_points = 0
  end type

  ! As in C, `order` starts as row-major. Fortran's own arrays need AUTOTUNE_COL_MAJOR.
  type, bind(c) :: autotune_gemm_args
    integer(c_size_t) :: struct_size = 272
    integer(c_int32_t) :: dtype = AUTOTUNE_F32, out_dtype = AUTOTUNE_DTYPE_AUTO, math = AUTOTUNE_MATH_FMA
    integer(c_int32_t) :: order = AUTOTUNE_ROW_MAJOR, trans_a = AUTOTUNE_OP_N, trans_b = AUTOTUNE_OP_N
    integer(c_int32_t) :: activation = AUTOTUNE_ACT_NONE, reserved = 0
    integer(c_int64_t) :: m = 0, n = 0, k = 0, lda = 0, ldb = 0, ldc = 0, batch = 1
    integer(c_int64_t) :: stride_a = AUTOTUNE_STRIDE_PACKED, stride_b = AUTOTUNE_STRIDE_PACKED
    integer(c_int64_t) :: stride_c = AUTOTUNE_STRIDE_PACKED
    real(c_float) :: alpha = 1, beta = 0  ! Single precision. For doubles and complex values, set the pointers below.
    type(c_ptr) :: a = c_null_ptr, b = c_null_ptr, c = c_null_ptr, bias = c_null_ptr
    type(c_ptr) :: scale_a = c_null_ptr, scale_b = c_null_ptr, workspace = c_null_ptr
    integer(c_size_t) :: workspace_bytes = 0
    integer(c_int32_t) :: scaling_a = AUTOTUNE_SCALING_TENSOR, scaling_b = AUTOTUNE_SCALING_TENSOR
    integer(c_int64_t) :: scale_a_stride_m = AUTOTUNE_STRIDE_PACKED, scale_a_stride_k = AUTOTUNE_STRIDE_PACKED
    integer(c_int64_t) :: scale_b_stride_n = AUTOTUNE_STRIDE_PACKED, scale_b_stride_k = AUTOTUNE_STRIDE_PACKED
    type(autotune_weight_format) :: weights = autotune_weight_format()
    type(c_ptr) :: alpha_pointer = c_null_ptr, beta_pointer = c_null_ptr
    integer(c_int64_t) :: pointer_arrays = 0
  end type

  type, bind(c) :: autotune_groups
    integer(c_size_t) :: struct_size = 40
    integer(c_int64_t) :: along = AUTOTUNE_ALONG_M, count = 0
    type(c_ptr) :: ends = c_null_ptr
    integer(c_int64_t) :: scale_b_stride = AUTOTUNE_STRIDE_PACKED
  end type

  type, bind(c) :: autotune_checkpoint
    integer(c_size_t) :: struct_size = 80
    integer(c_int32_t) :: layout = AUTOTUNE_CHECKPOINT_COMPRESSED_TENSORS, scale_dtype = AUTOTUNE_F16
    integer(c_int64_t) :: n = 0, k = 0, count = 1, scale_k = 128, scale_n = 1
    type(c_ptr) :: values = c_null_ptr, scales = c_null_ptr, zero_points = c_null_ptr
  end type

  type, bind(c) :: autotune_selection
    integer(c_size_t) :: struct_size = 72
    integer(c_int32_t) :: match = AUTOTUNE_MATCH_NONE, device = 0
    integer(c_size_t) :: workspace_bytes = 0
    type(c_ptr) :: template_name = c_null_ptr, config = c_null_ptr, database = c_null_ptr
    integer(c_int64_t) :: race = 0
    real(c_double) :: speedup = 0
    integer(c_int64_t) :: speedup_basis = AUTOTUNE_SPEEDUP_UNKNOWN
  end type

  type, bind(c) :: autotune_verdict
    integer(c_size_t) :: struct_size = 56
    integer(c_int32_t) :: outcome = AUTOTUNE_OUTCOME_UNKNOWN, speedup_basis = AUTOTUNE_SPEEDUP_UNKNOWN
    real(c_double) :: speedup = 0, seconds = 0
    type(c_ptr) :: algorithm = c_null_ptr
    real(c_double) :: algorithm_speedup = 0
    integer(c_int64_t) :: is_final = 0
  end type

  type, bind(c) :: autotune_signature
    integer(c_size_t) :: struct_size = 64
    type(c_ptr) :: name = c_null_ptr
    integer(c_size_t) :: size_count = 0
    type(c_ptr) :: size_names = c_null_ptr
    integer(c_size_t) :: arg_count = 0
    type(c_ptr) :: arg_names = c_null_ptr, arg_dtypes = c_null_ptr, arg_accesses = c_null_ptr
  end type

  interface
    integer(c_int32_t) function autotune_options_init(options, size) bind(c)
      import
      type(autotune_options), intent(out) :: options
      integer(c_size_t), value :: size
    end function

    integer(c_int32_t) function autotune_gemm_init(args, size) bind(c)
      import
      type(autotune_gemm_args), intent(out) :: args
      integer(c_size_t), value :: size
    end function

    integer(c_int32_t) function autotune_groups_init(groups, size) bind(c)
      import
      type(autotune_groups), intent(out) :: groups
      integer(c_size_t), value :: size
    end function

    integer(c_int32_t) function autotune_checkpoint_init(checkpoint, size) bind(c)
      import
      type(autotune_checkpoint), intent(out) :: checkpoint
      integer(c_size_t), value :: size
    end function

    integer(c_int32_t) function autotune_selection_init(selection, size) bind(c)
      import
      type(autotune_selection), intent(out) :: selection
      integer(c_size_t), value :: size
    end function

    integer(c_int32_t) function autotune_verdict_init(verdict, size) bind(c)
      import
      type(autotune_verdict), intent(out) :: verdict
      integer(c_size_t), value :: size
    end function

    integer(c_int32_t) function autotune_signature_init(signature, size) bind(c)
      import
      type(autotune_signature), intent(out) :: signature
      integer(c_size_t), value :: size
    end function

    integer(c_int32_t) function autotune_open(options, library) bind(c)
      import
      type(autotune_options), intent(in), optional :: options
      type(c_ptr), intent(out) :: library
    end function

    subroutine autotune_close(library) bind(c)
      import
      type(c_ptr), value :: library
    end subroutine

    integer(c_int32_t) function autotune_gemm(library, args, stream) bind(c)
      import
      type(c_ptr), value :: library, stream
      type(autotune_gemm_args), intent(in) :: args
    end function

    integer(c_int32_t) function autotune_gemm_if_faster(library, args, stream, verdict) bind(c)
      import
      type(c_ptr), value :: library, stream
      type(autotune_gemm_args), intent(in) :: args
      type(autotune_verdict), intent(inout) :: verdict
    end function

    integer(c_int32_t) function autotune_gemm_select(library, args, stream, selection) bind(c)
      import
      type(c_ptr), value :: library, stream
      type(autotune_gemm_args), intent(in) :: args
      type(autotune_selection), intent(inout) :: selection
    end function

    integer(c_int32_t) function autotune_grouped(library, args, groups, stream) bind(c)
      import
      type(c_ptr), value :: library, stream
      type(autotune_gemm_args), intent(in) :: args
      type(autotune_groups), intent(in) :: groups
    end function

    integer(c_int32_t) function autotune_grouped_if_faster(library, args, groups, stream, verdict) bind(c)
      import
      type(c_ptr), value :: library, stream
      type(autotune_gemm_args), intent(in) :: args
      type(autotune_groups), intent(in) :: groups
      type(autotune_verdict), intent(inout) :: verdict
    end function

    integer(c_int32_t) function autotune_grouped_select(library, args, groups, stream, selection) bind(c)
      import
      type(c_ptr), value :: library, stream
      type(autotune_gemm_args), intent(in) :: args
      type(autotune_groups), intent(in) :: groups
      type(autotune_selection), intent(inout) :: selection
    end function

    integer(c_int32_t) function autotune_checkpoint_format(checkpoint, format, bytes) bind(c)
      import
      type(autotune_checkpoint), intent(in) :: checkpoint
      type(autotune_weight_format), intent(out) :: format
      integer(c_size_t), intent(out) :: bytes
    end function

    integer(c_int32_t) function autotune_checkpoint_reorder(library, checkpoint, weights, stream) bind(c)
      import
      type(c_ptr), value :: library, weights, stream
      type(autotune_checkpoint), intent(in) :: checkpoint
    end function

    integer(c_int32_t) function autotune_kernel_load(library, manifest_or_packed_name, kernel) bind(c)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: manifest_or_packed_name(*)
      type(c_ptr), intent(out) :: kernel
    end function

    integer(c_int32_t) function autotune_kernel_bind(kernel, config, bound) bind(c)
      import
      type(c_ptr), value :: kernel
      character(kind=c_char), intent(in) :: config(*)
      type(c_ptr), intent(out) :: bound
    end function

    integer(c_int32_t) function autotune_kernel_value(bound, parameter, value) bind(c)
      import
      type(c_ptr), value :: bound
      character(kind=c_char), intent(in) :: parameter(*)
      type(c_ptr), intent(out) :: value
    end function

    integer(c_int32_t) function autotune_launch(kernel, sizes, size_count, args, arg_count, stream) bind(c)
      import
      type(c_ptr), value :: kernel, stream
      integer(c_int64_t), intent(in) :: sizes(*)
      integer(c_size_t), value :: size_count, arg_count
      type(c_ptr), intent(in) :: args(*)
    end function

    integer(c_int32_t) function autotune_kernel_select(kernel, sizes, size_count, stream, selection) bind(c)
      import
      type(c_ptr), value :: kernel, stream
      integer(c_int64_t), intent(in) :: sizes(*)
      integer(c_size_t), value :: size_count
      type(autotune_selection), intent(inout) :: selection
    end function

    integer(c_int32_t) function autotune_kernel_signature(kernel, signature) bind(c)
      import
      type(c_ptr), value :: kernel
      type(autotune_signature), intent(inout) :: signature
    end function

    integer(c_int32_t) function autotune_kernel_counts(kernel, sizes, size_count, counts, arg_count, stream) bind(c)
      import
      type(c_ptr), value :: kernel, stream
      integer(c_int64_t), intent(in) :: sizes(*)
      integer(c_size_t), value :: size_count, arg_count
      integer(c_int64_t), intent(out) :: counts(*)
    end function

    type(c_ptr) function autotune_last_error() bind(c)
      import
    end function

    type(c_ptr) function autotune_version() bind(c)
      import
    end function
  end interface

contains

  ! A copy of one of the library's strings, such as autotune_last_error(). A null pointer gives "".
  function autotune_text(string) result(text)
    type(c_ptr), intent(in) :: string
    character(len=:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    interface
      integer(c_size_t) function strlen(first) bind(c)
        import
        type(c_ptr), value :: first
      end function
    end interface

    text = ""
    if (.not. c_associated(string)) return
    call c_f_pointer(string, letters, [strlen(string)])
    text = transfer(letters, repeat(" ", size(letters)))
  end function

end module
