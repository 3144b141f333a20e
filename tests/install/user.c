#include <autotune/autotune.h>
#include <stdio.h>

int main(void) {
  autotune_options options = AUTOTUNE_OPTIONS_INIT;
  autotune_gemm_args args = AUTOTUNE_GEMM_INIT;
  autotune_handle library = NULL;
  options.databases = "";
  args.m = -1;
  if (autotune_open(&options, &library) != AUTOTUNE_OK) return 1;
  if (autotune_gemm(library, &args, NULL) != AUTOTUNE_ERROR_INVALID_ARGUMENT) return 1;
  puts(autotune_last_error());
  autotune_close(library);
  return 0;
}
