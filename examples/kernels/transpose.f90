! Transposes a matrix on the GPU, with the kernel of the manifest that the first argument names.
program transpose_example
  use, intrinsic :: iso_c_binding
  use autotune
  use support
  implicit none

  integer(c_int64_t), parameter :: rows = 1000, cols = 777
  ! The kernel is row-major, so its columns are Fortran's first dimension.
  real(c_float), target, save :: matrix(cols, rows), transposed(rows, cols)
  type(c_ptr), target :: device_in, device_out
  type(c_ptr) :: library, kernel
  character(len=4096) :: manifest_path

  if (command_argument_count() /= 1) call fail("give the path of transpose.toml")
  call get_command_argument(1, manifest_path)
  call check(autotune_open(library=library))
  call check(autotune_kernel_load(library, trim(manifest_path) // c_null_char, kernel))

  call random_number(matrix)
  device_in = device_copy_of(c_loc(matrix), c_sizeof(matrix))
  device_out = device_copy_of(c_loc(transposed), c_sizeof(transposed))

  ! As for cuLaunchKernel, each argument is the address of a value: here, of a device pointer.
  call check(autotune_launch(kernel, [rows, cols], 2_c_size_t, [c_loc(device_out), c_loc(device_in)], 2_c_size_t, &
                             c_null_ptr))

  call copy_to_host(c_loc(transposed), device_out, c_sizeof(transposed))
  call free_on_device([device_in, device_out])
  call autotune_close(library)

  ! Compilers warn of == between reals, and this form fails a NaN too.
  if (.not. all(abs(transposed - transpose(matrix)) <= 0)) call fail("the result is wrong")
  print "(a, i0, a, i0, a)", "The transpose of ", rows, " x ", cols, " is correct"
end program
