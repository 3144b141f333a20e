! Computes C = alpha A B + beta C in double precision, with the kernel that this command stored:
!   autotune --shape 1024x1024x1024 --dtype f64 --reads-c
program dgemm_example
  use, intrinsic :: iso_c_binding
  use autotune
  use support
  implicit none

  integer(c_int64_t), parameter :: n = 1024
  real(c_double), target, save :: a(n, n), b(n, n), c(n, n)
  real(c_double), target :: alpha = 0.7_c_double, beta = -1.3_c_double
  real(c_double) :: x(n), expected(n)
  type(autotune_gemm_args) :: args
  type(autotune_selection) :: selection
  type(c_ptr) :: library

  call random_number(a)
  call random_number(b)
  call random_number(c)
  ! The result is checked through its product with a random vector, which is quick on the host.
  call random_number(x)
  expected = alpha * matmul(a, matmul(b, x)) + beta * matmul(c, x)

  args = autotune_gemm_args(dtype=AUTOTUNE_F64, order=AUTOTUNE_COL_MAJOR, m=n, n=n, k=n)
  args%alpha_pointer = c_loc(alpha)
  args%beta_pointer = c_loc(beta)
  args%a = device_copy_of(c_loc(a), c_sizeof(a))
  args%b = device_copy_of(c_loc(b), c_sizeof(b))
  args%c = device_copy_of(c_loc(c), c_sizeof(c))

  call check(autotune_open(library=library))
  call check(autotune_gemm(library, args, c_null_ptr))
  call copy_to_host(c_loc(c), args%c, c_sizeof(c))
  if (.not. all(abs(matmul(c, x) - expected) <= 1e-12_c_double * abs(expected))) call fail("the result is wrong")

  call check(autotune_gemm_select(library, args, c_null_ptr, selection))
  print "(4a)", "DGEMM is correct, by the ", trim(merge("stored winner ", "untuned kernel", &
    selection%match == AUTOTUNE_MATCH_EXACT)), " from the template ", autotune_text(selection%template_name)
  call free_on_device([args%a, args%b, args%c])
  call autotune_close(library)
end program
