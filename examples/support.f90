! What the Fortran examples share: device memory from the CUDA runtime, and stopping at an error.
module support
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  use autotune
  implicit none
  private
  public :: fail, check, device_copy_of, copy_to_host, free_on_device

  interface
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
  end interface

  integer(c_int), parameter :: host_to_device = 1, device_to_host = 2

contains

  subroutine fail(message)
    character(len=*), intent(in) :: message
    write (error_unit, "(a)") message
    stop 1, quiet=.true.
  end subroutine

  subroutine check(status)
    integer(c_int32_t), intent(in) :: status
    if (status /= AUTOTUNE_OK) call fail(autotune_text(autotune_last_error()))
  end subroutine

  function device_copy_of(host, bytes) result(device)
    type(c_ptr), intent(in) :: host
    integer(c_size_t), intent(in) :: bytes
    type(c_ptr) :: device
    if (cuda_malloc(device, bytes) /= 0) call fail("CUDA failed to allocate an array")
    if (cuda_memcpy(device, host, bytes, host_to_device) /= 0) call fail("CUDA failed to copy an array to the GPU")
  end function

  ! The copy waits for earlier work on the null stream.
  subroutine copy_to_host(host, device, bytes)
    type(c_ptr), intent(in) :: host, device
    integer(c_size_t), intent(in) :: bytes
    if (cuda_memcpy(host, device, bytes, device_to_host) /= 0) call fail("CUDA failed to copy an array from the GPU")
  end subroutine

  impure elemental subroutine free_on_device(device)
    type(c_ptr), intent(in) :: device
    if (cuda_free(device) /= 0) call fail("CUDA failed to free an array")
  end subroutine

end module
