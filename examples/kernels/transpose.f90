! Transposes a matrix on the GPU, with the kernel of the manifest that the first argument names.
program transpose_example
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none

  interface
    integer(c_int32_t) function autotune_open(options, library) bind(c)
      import
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: library
    end function

    integer(c_int32_t) function autotune_kernel_load(library, manifest_path, kernel) bind(c)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: manifest_path(*)
      type(c_ptr), intent(out) :: kernel
    end function

    integer(c_int32_t) function autotune_launch(kernel, sizes, size_count, args, arg_count, stream) bind(c)
      import
      type(c_ptr), value :: kernel, stream
      integer(c_int64_t), intent(in) :: sizes(*)
      type(c_ptr), intent(in) :: args(*)
      integer(c_size_t), value :: size_count, arg_count
    end function

    subroutine autotune_close(library) bind(c)
      import
      type(c_ptr), value :: library
    end subroutine

    type(c_ptr) function autotune_last_error() bind(c)
      import
    end function

    integer(c_int) function cuda_malloc(address, bytes) bind(c, name="cudaMalloc")
      import
      type(c_ptr), intent(out) :: address
      integer(c_size_t), value :: bytes
    end function

    integer(c_int) function cuda_memcpy(to, from, bytes, direction) bind(c, name="cudaMemcpy")
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
      integer(c_int), value :: direction
    end function

    integer(c_int) function cuda_free(address) bind(c, name="cudaFree")
      import
      type(c_ptr), value :: address
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

  integer(c_int), parameter :: host_to_device = 1, device_to_host = 2
  integer(c_int64_t), parameter :: rows = 1000, cols = 777
  ! The kernel is row-major, so its columns are Fortran's first dimension.
  real(c_float), target, save :: matrix(cols, rows), transposed(rows, cols)
  integer(c_size_t), parameter :: bytes = c_sizeof(matrix)
  type(c_ptr), target :: device_in, device_out
  type(c_ptr) :: library, kernel
  character(len=4096) :: manifest_path

  if (command_argument_count() /= 1) call fail("give the path of transpose.toml")
  call get_command_argument(1, manifest_path)
  call check(autotune_open(c_null_ptr, library))
  call check(autotune_kernel_load(library, trim(manifest_path) // c_null_char, kernel))

  call random_number(matrix)
  call check_cuda(cuda_malloc(device_in, bytes), "allocate the input")
  call check_cuda(cuda_malloc(device_out, bytes), "allocate the output")
  call check_cuda(cuda_memcpy(device_in, c_loc(matrix), bytes, host_to_device), "copy the input")

  ! As for cuLaunchKernel, each argument is the address of a value: here, of a device pointer.
  call check(autotune_launch(kernel, [rows, cols], 2_c_size_t, [c_loc(device_out), c_loc(device_in)], 2_c_size_t, &
                             c_null_ptr))

  ! The copy waits for the kernel, since both are on the null stream.
  call check_cuda(cuda_memcpy(c_loc(transposed), device_out, bytes, device_to_host), "copy the output")
  call check_cuda(cuda_free(device_in), "free the input")
  call check_cuda(cuda_free(device_out), "free the output")
  call autotune_close(library)

  ! Compilers warn of == between reals, and this form fails a NaN too.
  if (.not. all(abs(transposed - transpose(matrix)) <= 0)) call fail("the result is wrong")
  print "(a, i0, a, i0, a)", "The transpose of ", rows, " x ", cols, " is correct"

contains

  subroutine fail(message)
    character(len=*), intent(in) :: message
    write (error_unit, "(a)") message
    stop 1, quiet=.true.
  end subroutine

  subroutine check(status)
    integer(c_int32_t), intent(in) :: status
    character(kind=c_char), pointer :: letters(:)
    if (status == 0) return
    call c_f_pointer(autotune_last_error(), letters, [strlen(autotune_last_error())])
    call fail(transfer(letters, repeat(" ", size(letters))))
  end subroutine

  subroutine check_cuda(status, doing)
    integer(c_int), intent(in) :: status
    character(len=*), intent(in) :: doing
    if (status /= 0) call fail("CUDA failed to " // doing)
  end subroutine

end program
